"""The penalised solver and IRLS, against the same models written with n × n matrices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from condcov_report.engine.families import BINOMIAL, POISSON, Outcome
from condcov_report.engine.irls import Iterate, irls
from condcov_report.engine.solver import Block, Ridges, Solution, in_prior_coordinates

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 12)) + RNG.normal(size=(40, 1))
Y = X[:, [0, 3, 7]].sum(axis=1) + RNG.normal(size=40)
BLOCKS = [
    Block(np.arange(2, 6), RNG.normal(size=(4, 3))),
    Block(np.arange(2)),
    Block(np.arange(6, 9), RNG.normal(size=(3, 3))),
]


def bordered(weights, response):
    Z = np.column_stack([X, response])
    return Z.T * weights @ Z


GRAM = bordered(1.0, Y)


def test_the_solution_is_the_gaussian_posterior():
    loads = np.hstack([X[:, b.places] @ b.root for b in BLOCKS if b.root is not None])
    covariance, C = np.eye(40) + loads @ loads.T, X[:, :2]
    inverse = np.linalg.inv(covariance)
    rest = inverse - inverse @ C @ np.linalg.solve(C.T @ inverse @ C, C.T @ inverse)
    logs = [np.linalg.slogdet(m)[1] for m in (covariance, C.T @ inverse @ C, C.T @ C)]
    fit = Solution(GRAM, BLOCKS)
    assert fit.penalised_rss == pytest.approx(Y @ rest @ Y)
    assert fit.log_det == pytest.approx(logs[0] + logs[1] - logs[2])
    assert fit.df == pytest.approx(40 - np.trace(rest))
    assert_allclose(Y - X @ fit.coefficients, rest @ Y, atol=1e-10)
    assert_allclose(((X @ fit.inverse_root) ** 2).sum(axis=1), 1 - np.diag(rest))
    whitened = X @ fit.inverse_root
    assert_allclose(whitened.T @ whitened + fit.prior_part, np.eye(8), atol=1e-10)


def test_a_profile_equals_the_refits():
    fit, roots, ratios = Solution(GRAM, BLOCKS), RNG.normal(size=(2, 3, 2)), np.array([0, 0.1, 5])
    gains, log_dets = fit.spectrum(np.arange(9, 12), roots).at(ratios)
    for shape, step in np.ndindex(2, 3):
        wider = Solution(
            GRAM, [*BLOCKS, Block(np.arange(9, 12), roots[shape] * ratios[step] ** 0.5)]
        )
        assert wider.penalised_rss == pytest.approx(fit.penalised_rss - gains[shape, step])
        assert wider.log_det == pytest.approx(fit.log_det + log_dets[shape, step])


def test_ridges_profile_the_blocks_that_are_in_and_those_that_are_out():
    sizes, ratios = np.array([1, 1, 3, 3, 4]), np.array([2.0, 0, 0.3, 0, 1.0])
    ridges = Ridges(in_prior_coordinates(GRAM, [Block(np.arange(12))]), sizes)
    spectrum = ridges.spectra(ratios)[2]
    gains, log_dets = spectrum.at(np.array([0.7]))
    for block in range(5):
        without, moved = (
            ridges.factorise(np.where(np.arange(5) == block, r, ratios)) for r in (0, 0.7)
        )
        assert_allclose(np.subtract(moved, without), [-gains[block, 0], log_dets[block, 0]])


@pytest.mark.parametrize("family", [BINOMIAL, POISSON], ids=lambda f: f.name)
@pytest.mark.parametrize("start", [None, np.full(40, -4.0)], ids=["own start", "poor start"])
def test_irls_minimises_the_penalised_deviance(family, start):
    outcome = Outcome(family, (Y > 0) * 1.0, offset=0.1 * X[:, -1])
    weights, block = 1.0 + np.arange(40) % 3, Block(np.arange(12), 0.5 * np.eye(12))

    def solve(working, response):
        fit = Solution(bordered(working, response), [block])
        return Iterate(fit.coefficients, X @ fit.coefficients, fit.shrunk)

    def objective(b):
        return weights @ family.deviance(outcome.y, X @ b + outcome.offset) + 4 * b @ b

    fit = irls(outcome, weights, solve, start, max_steps=200)
    assert fit.converged
    assert_allclose(fit.step.coefficients, minimize(objective, np.zeros(12)).x, atol=1e-4)
