"""The regression engine: families, smooth terms and variances, under one penalised solver."""
