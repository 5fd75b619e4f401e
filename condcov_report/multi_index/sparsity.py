"""A heavy-tailed prior on each term's loadings, which draws in those that may well be zero.

It is an adaptive ridge. A term's prior variance is its loadings' square plus a few times their
sampling variance, so a clear loading is left as it is and none is set to zero. A factor's columns
share one prior, whatever its baseline, and so do a term's loadings on all the directions.
"""

from collections.abc import Sequence

import numpy as np

from .model import IndexModel
from .newton import StepSolution

# The least prior variance, in sampling variances. It takes a fifth off a loading near zero, and
# biases none by over a quarter of its standard error, so intervals keep their coverage.
_LEAST_VARIANCE = 4.0


def term_prior(
    model: IndexModel, posterior: StepSolution, terms: Sequence[np.ndarray]
) -> np.ndarray | None:
    """The prior that a model's own loadings and their `posterior` call for.

    Each of `terms` is (its columns, components): it maps a direction to the term's loadings.
    """
    d, tangent = model.d, posterior.tangent
    root = posterior.solution.inverse_root[len(model.coefficients) :].reshape(d, len(tangent), -1)
    rows = []
    for term in terms:
        errors = (term @ tangent.T @ root).reshape(d * len(term), -1)
        variances, axes = np.linalg.eigh(errors @ errors.T)
        seen = variances > 1e-10 * variances[-1]
        # From the directions to the term's independent z statistics.
        standardise = (axes[:, seen] / np.sqrt(variances[seen])).T.reshape(-1, d, len(term)) @ term
        if seen.any():
            mean_square = np.mean(np.tensordot(standardise, model.directions) ** 2)
            rows.append(standardise / np.sqrt(mean_square + _LEAST_VARIANCE))
    return np.concatenate(rows) if rows else None
