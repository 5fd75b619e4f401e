"""The surface and the Gauss–Newton step, against naive versions."""

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from condcov_report.engine.terms.surface import surface_over
from condcov_report.engine.variances import Independent
from condcov_report.multi_index.likelihoods import LocationScale, Multinomial
from condcov_report.multi_index.model import (
    IndexModel,
    IndexProblem,
    SurfaceFit,
    jacobians,
    normal_equations,
)
from condcov_report.multi_index.newton import advance, evaluate
from condcov_report.multi_index.scoring import Scoring

rng = np.random.default_rng(0)


def test_in_one_dimension_it_is_the_natural_cubic_spline_with_its_penalty():
    scores = rng.standard_normal((1, 200))
    surface = surface_over(scores, np.ones(200), np.eye(1), 10)
    knots, grid = np.sort(surface.knots[:, 0]), np.linspace(scores.min(), scores.max(), 20_001)
    ratios = []
    for coefficients in np.random.default_rng(1).standard_normal((2, surface.width)):
        spline = CubicSpline(
            knots, coefficients @ surface.at(knots[None]).columns, bc_type="natural"
        )
        values = coefficients @ surface.at(grid[None]).columns
        np.testing.assert_allclose(values, spline(grid), atol=1e-8)
        ratios.append(np.trapezoid(spline(grid, 2) ** 2, grid) / np.sum(coefficients[2:] ** 2))
    assert ratios[0] == pytest.approx(ratios[1], rel=1e-4)


@pytest.mark.parametrize("outputs", [(1, 1), (3,)], ids=["spread", "classes"])
def test_the_score_is_the_slope_of_the_loss(outputs):
    rng = np.random.default_rng(2)
    Z, weights = rng.standard_normal((4, 60)), rng.uniform(0.5, 2, 60)
    directions = rng.standard_normal((2, 4)) / 2
    surface = surface_over(directions @ Z, weights, rng.standard_normal((2, 2)), 8)
    parts = [
        SurfaceFit(surface, 0.3 * rng.standard_normal((k, surface.width)), 1, 1) for k in outputs
    ]
    likelihood = Multinomial(rng.integers(3, size=60), 3)
    if len(outputs) == 2:
        likelihood = LocationScale(rng.standard_normal(60), 1.3, 4.0, 0.1)
    problem, model = (
        IndexProblem(Z, np.ones(4), weights, likelihood),
        IndexModel(directions, parts, np.ones(2)),
    )
    fit, tangent = evaluate(problem, model), model.tangent(problem.variances)
    slopes = jacobians(model, fit.rows, tangent @ Z)
    score = normal_equations(slopes, fit.working, weights, likelihood.coupled)[-1, :-1]
    steps = 1e-6 * np.eye(len(score))
    losses = [[evaluate(problem, advance(model, tangent, s)).loss for s in (h, -h)] for h in steps]
    np.testing.assert_allclose(score, np.diff(losses)[:, 0] / 4e-6, rtol=1e-5, atol=1e-6)


def test_left_out_scores_equal_those_of_refits():
    rng = np.random.default_rng(3)
    X, y, n = rng.standard_normal((20, 30)), rng.standard_normal(20), 20
    X, y = X - X.mean(axis=0), y - y.mean()
    left, sizes, _ = np.linalg.svd(X, full_matrices=False)
    problem = IndexProblem((left * sizes).T[:19], sizes[:19] ** 2 / n, np.ones(n), LocationScale(y))
    found = Scoring(problem, Independent(n=n), y[None], 0.5).left_out[0]
    for row in range(n):
        others, centre = np.delete(X, row, axis=0), np.delete(X, row, axis=0).mean(axis=0)
        gram = (others - centre).T @ (others - centre) + 0.5 * n * np.eye(30)
        slopes = np.linalg.solve(gram, (others - centre).T @ np.delete(y, row))
        assert found[row] == pytest.approx(X[row] @ slopes)
