"""What the diagnostics follow in each kind of model, and how they estimate it again cheaply.

The registry names each estimator's probe. A probe follows a few leading terms, on a scale without
units, so its cost does not grow with p.
"""
