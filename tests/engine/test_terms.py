"""The bases of bends and curves, and the compiled loop that makes their columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from condcov_report.engine.terms.bend import bend_basis
from condcov_report.engine.terms.columns import Columns
from condcov_report.engine.terms.curve import CurveBasis
from condcov_report.engine.terms.scales import tally

RNG = np.random.default_rng(0)
SKEWED = RNG.lognormal(size=500)


@pytest.mark.parametrize("x", [SKEWED, SKEWED.round(), np.arange(500.0) % 3])
def test_a_bend_is_orthogonal_to_every_line_and_has_unit_variance(x):
    weights = 1.0 + np.arange(500) % 4
    functions, share = bend_basis(x, weights, 8).at(x), weights / weights.sum()
    assert_allclose([share @ functions, share * x @ functions], 0, atol=1e-10)
    assert share @ (functions**2).sum(axis=1) == pytest.approx(1)


def test_two_values_cannot_bend_and_an_uncentred_bend_is_zero_at_zero():
    assert bend_basis(np.arange(50.0) % 2, None, 8) is None
    for shift in (-1, 1):
        basis = bend_basis(SKEWED + shift, None, 8, centred=False)
        assert_allclose(basis.at(np.zeros(1)), 0, atol=1e-12)


@pytest.mark.parametrize("shape", [np.square, np.log])
def test_a_bend_follows_usual_shapes_into_the_tails(shape):
    design = np.column_stack([np.ones(500), SKEWED, bend_basis(SKEWED, None, 8).at(SKEWED)])
    assert np.linalg.lstsq(design, shape(SKEWED))[1] < 0.03 * 500 * shape(SKEWED).var()


def test_a_curves_functions_are_orthonormal_and_its_priors_have_unit_variance():
    masses = RNG.random(30) + 0.1
    basis = CurveBasis(np.linspace(0, 1, 30) ** 2, masses, 10)
    products = basis.functions.T * (masses / masses.sum()) @ basis.functions
    assert_allclose(products, np.eye(11), atol=1e-10)
    assert_allclose((basis.roots**2).sum(axis=(1, 2)), 1)


def test_columns_are_interpolated_and_bends_are_constant_beyond_their_knots():
    basis, table = bend_basis(SKEWED, None, 4), RNG.normal(size=(6, 2))
    Z, places, factors = RNG.normal(0, 20, (40, 2)), RNG.uniform(0, 5, 40), RNG.random(40)
    lines = np.column_stack([np.interp(places, np.arange(6), each) for each in table.T])
    expected = np.column_stack([Z[:, ::-1] * lines, basis.at(Z[:, 1])]) * factors[:, None]
    found = Columns(np.array([1, 0]), table, {1: basis})(Z, places, factors)
    assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("weights", [None, 1.0 + (SKEWED > 1)])
def test_a_thinned_tally_keeps_the_ends_and_the_distribution(weights):
    values, counts = tally(SKEWED, weights, most=100)
    assert (values[0], values[-1]) == (SKEWED.min(), SKEWED.max())
    below = np.average(SKEWED < 1, weights=weights)
    assert counts @ (values < 1) / counts.sum() == pytest.approx(below, abs=0.02)
