"""Forward regression on a few indices, y = m(BᵀX) + σ(BᵀX)ε, as functions of arrays."""
