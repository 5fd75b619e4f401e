"""The linear model on the same rows: the peer of every fit, and the test of no direction at all."""

from dataclasses import replace

import numpy as np
from scipy.linalg import helmert

from ..engine.irls import MAX_STEPS
from ..engine.terms.surface import plane, surface_over
from ..engine.variances import Variance
from .model import CONSTANT_VARIANCE, IndexModel, IndexProblem, SurfaceFit
from .passes import AllRows, finish
from .scoring import Slopes
from .shapes import FIRST_VARIANCE, knot_count
from .uncertainty import Uncertainty


def linear_model(rows: AllRows, ridge: float) -> IndexModel:
    """Maximum likelihood, with this ridge on the scale of the components' variances, or none."""
    variances, start = rows.components.variances, rows.likelihood.start(rows.weights)
    coefficients = np.column_stack([start, np.zeros((len(start), len(variances)))])
    prior = CONSTANT_VARIANCE
    if ridge:
        null = rows.likelihood.working(start[:, None] * np.ones(len(rows.weights)))
        prior = 1 / (ridge * float(null.information.mean(axis=0) @ rows.weights))
    part = SurfaceFit(plane(len(variances)), coefficients, prior, 1.0)
    model = IndexModel(
        np.diag(variances ** (0.0 if ridge else -0.5)), (part,), np.ones(len(variances))
    )
    return finish(rows, model, 1 if rows.likelihood.stable else MAX_STEPS, move=False, rounds=0)


def slopes_of(rows: AllRows, model: IndexModel, variance: Variance) -> Slopes:
    outputs, p = len(model.parts[0].coefficients), model.d
    # The classes' linear predictors matter through their differences alone.
    contrasts = helmert(outputs) if outputs > 1 else np.ones((1, 1))
    mapping = np.kron(contrasts, np.eye(p, p + 1, 1) * model.directions.diagonal()[:, None])
    uncertainty = Uncertainty(rows, model, variance, move=False)
    robust, model_based = (
        mapping @ matrix @ mapping.T for matrix in (uncertainty.robust, uncertainty.model_based)
    )
    return Slopes((mapping @ model.coefficients).reshape(-1, p), robust, model_based)


def as_direction(linear: IndexModel, problem: IndexProblem) -> IndexModel:
    """The model of one direction that is nearest to a linear one. Its link is free to bend."""
    part, root = linear.parts[0], np.sqrt(problem.variances)
    whitened = part.coefficients[:, 1:] @ linear.directions * root
    left, sizes, right = np.linalg.svd(whitened, full_matrices=False)
    direction = right[:1] / root
    count = knot_count(1, len(left), spread=False)
    surface = surface_over(direction @ problem.Z, problem.weights, np.eye(1), count)
    coefficients = np.zeros((len(left), surface.width))
    coefficients[:, 0], coefficients[:, 1] = part.coefficients[:, 0], left[:, 0] * sizes[0]
    link = SurfaceFit(surface, coefficients, 1.0, FIRST_VARIANCE * sizes[0] ** 2)
    return replace(
        linear,
        directions=direction,
        parts=(link,),
        loading_variances=(direction**2).mean(axis=1),
    )
