"""Estimators of directions by forward regression, which also predict."""
