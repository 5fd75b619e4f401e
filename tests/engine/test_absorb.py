import numpy as np
import pandas as pd
import pytest
from scipy.linalg import orth

from condcov_report.engine import absorb
from condcov_report.engine.absorb import Absorbed


def panel(n_factors, n=300):
    """Subjects in two unlinked halves, so that the dummies lose more than the usual rank."""
    rng = np.random.default_rng(0)
    subject = rng.integers(40, size=n)
    columns = [rng.integers(6, size=n) + 6 * (subject < 20), subject, rng.integers(4, size=n)]
    columns = [pd.Series(column * 10, name=str(j)) for j, column in enumerate(columns[:n_factors])]
    dummies = np.hstack([pd.get_dummies(column).to_numpy(float) for column in columns])
    values = np.column_stack([rng.normal(size=n) + 1000, np.sin(subject), np.zeros(n)])
    return columns, dummies, values, rng.uniform(0.1, 3, n)


@pytest.mark.parametrize("n_factors", [1, 2, 3])
@pytest.mark.parametrize("direct", [True, False])
def test_absorbed_levels_equal_their_dummies(n_factors, direct, monkeypatch):
    monkeypatch.setattr(absorb, "_DIRECT_LEVELS", 500 * direct)
    columns, dummies, values, weights = panel(n_factors)
    factors, root = Absorbed.of_columns(columns), np.sqrt(weights)[:, None]
    basis = orth(dummies * root)
    fitted = basis @ (basis.T @ (values * root)) / root
    np.testing.assert_allclose(factors.within(values, weights), values - fitted, atol=1e-8)
    roles = {f"absorb:{j}": column for j, column in enumerate(columns)}
    effects = factors.effects(values.__getitem__, weights)
    np.testing.assert_allclose(effects.predict(roles, 300), fitted, atol=1e-8)
    assert factors.df == basis.shape[1]
    exact = direct or n_factors == 1
    leverage = np.sum(basis**2, axis=1)
    np.testing.assert_allclose(factors.leverage(weights), leverage, atol=1e-10 if exact else 0.08)


def test_a_new_level_gets_the_mean_effect():
    columns, _, values, weights = panel(1)
    effects = Absorbed.of_columns(columns).take(slice(200)).effects(values[:200, 0], weights[:200])
    found = effects.predict({"absorb:0": pd.Series([7, np.nan])}, 2)
    np.testing.assert_allclose(found, np.average(values[:200, 0], weights=weights[:200]))
