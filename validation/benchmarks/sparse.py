"""Many predictors, beside the cross-validated lasso, which fits one linear direction."""

from collections.abc import Iterator
from functools import partial

from sklearn.linear_model import LassoCV

import condcov_report as ccr

from .harness import Row, best_time, sample, scaled, shape


def rows() -> Iterator[Row]:
    sizes = (200, 1000), (1000, 10_000)
    wide = [ccr.designs.sparse(p=scaled(p, 150)).sample(scaled(n, 100), 0) for n, p in sizes]
    for X, y in [*wide, sample(1_000_000, 10)]:
        lasso = best_time(partial(LassoCV(eps=0.03).fit, X, y))
        for model in (ccr.SparseSIR(), ccr.DirectionRegressor()):
            ours = best_time(partial(model.fit, X, y))
            yield Row(type(model).__name__, shape(X), ours, "scikit-learn's LassoCV", lasso)
