"""Two directions that pass for one, by way of a discrete predictor.

A large loading on a factor lays its groups side by side along one score. A winding link can then
give each group a curve of its own. That fits, but the direction then says nothing true.
"""

import numpy as np

from .newton import IndexFit

# A link's mean squared slope over its variance is 1 for a line and 2 for a parabola. Groups that
# lie side by side each fill a small part of the range, so their curves are far steeper.
_STEEP = 6.0
_MOST_VALUES = 10  # Of a discrete column.
# Where groups lie apart, the discrete columns make up at least this share of the score's variance.
_LEAST_SHARE = 0.8


def unfolding(fit: IndexFit, columns: np.ndarray) -> np.ndarray | None:
    """The further direction that tells the groups apart, if the fit has laid them side by side.

    `columns` holds each predictor's column in the components.
    """
    problem, link = fit.problem, fit.model.parts[0]
    if not 0 < fit.model.d < problem.p:
        return None
    shares, eta = problem.weights / problem.n, fit.eta[: len(link.coefficients)]
    gradients = link.surface.gradient(fit.rows[0], link.coefficients)
    sizes, axes = np.linalg.eigh(((gradients * shares) @ gradients.mT).sum(axis=0))
    if sizes[-1] <= _STEEP * ((eta - (eta @ shares)[:, None]) ** 2 @ shares).sum():
        return None
    discrete = columns[[len(np.unique(v.round(6))) <= _MOST_VALUES for v in columns @ problem.Z]]
    if not len(discrete):
        return None
    root, known = np.sqrt(problem.variances), fit.model.directions
    steepest = axes[:, -1] @ known * root
    groups = np.linalg.lstsq((discrete * root).T, steepest)[0] @ discrete * root
    if groups @ groups < _LEAST_SHARE * (steepest @ steepest):
        return None
    new = groups - np.linalg.lstsq((known * root).T, groups)[0] @ known * root
    size = np.linalg.norm(new)
    return new / size / root if size > 1e-6 else None
