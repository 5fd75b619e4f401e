"""A new estimator, family or variance is one class and one line of a registry.

Each example here is registered, checked against an independent answer, and run to a report.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import gamma

import condcov_report as ccr
from condcov_report import registry
from condcov_report.analysis import plan
from condcov_report.base.estimator import Estimator
from condcov_report.base.inference import wald_table
from condcov_report.base.options import POSITIVE, check_option, declares_options
from condcov_report.base.sampling import with_variance_options
from condcov_report.engine import variances
from condcov_report.engine.families import FAMILIES
from condcov_report.engine.families.base import Family, Outcome, offset_of
from condcov_report.errors import InputError

CONSTANT = dict.fromkeys(["Intercept", "a", "b"], "constant")


@declares_options
class Ridge(Estimator):
    penalty: float = 1.0

    def check_options(self):
        super().check_options()
        check_option("penalty", self.penalty, POSITIVE)

    def _fit(self, data):
        X = data.X - data.mean
        self.coef_ = np.linalg.solve(X.T @ X + self.penalty * np.eye(data.p), X.T @ data.y)

    def tidy(self, conf_level=0.95):
        table = wald_table(self.coef_, np.full(self.data_.p, np.nan), conf_level)
        return pd.DataFrame({"term": self.data_.columns} | table)

    def glance(self):
        return pd.DataFrame({"n_obs": [self.data_.n]})

    def tables(self):
        return {"fit": self.glance(), "coefficients": self.tidy()}


class Gamma(Family):
    name, link_name, scale, mean_name = "gamma", "log", "log mean", "mean"
    model_name, ratio, canonical = "gamma regression", "mean ratio", False

    def link(self, mean):
        return np.log(mean)

    def mean(self, eta):
        return np.exp(eta)

    def slope(self, mean):
        return mean

    def variance(self, mean):
        return mean**2

    def deviance(self, y, eta):
        return 2 * (y * np.exp(-eta) - np.log(y) + eta - 1)

    def start(self, y, trials=1.0):
        return np.log(y)

    def quantile(self, level, mean, variance):
        return gamma.ppf(level, mean**2 / variance, scale=variance / mean)

    def outcome(self, data):
        if data.levels is not None or data.y.ndim > 1 or data.y.min() <= 0:
            raise InputError("family='gamma' needs one column of positive numbers.")
        return Outcome(self, data.y, offset=offset_of(data))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Spatial(variances.Clustered):
    """Rows are clustered in blocks of one unit along a coordinate."""

    kind, role, errors = "spatial", "location", "robust within blocks of space"

    @classmethod
    def read(cls, data):
        return {"codes": pd.factorize(data.roles["location"] // 1, sort=True)[0]}

    def independence(self):
        return f"The {self.n_units} blocks of space are taken to be independent."


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((400, 2)), columns=["a", "b"])
    table["u"], table["place"] = rng.random(400), 40 * rng.random(400)
    table["y"] = np.exp(3 + 0.6 * table.a + table.u) * rng.gamma(8, 1 / 8, 400)
    return table


def analysed(folder, data, model):
    data.to_csv(folder / "data.csv", index=False)
    head = 'version = 1\noutputs = ["report.html"]\n[data]\nfile = "data.csv"\n'
    (folder / "analysis.toml").write_text(f'{head}[[model]]\nformula = "y ~ a + b"\n{model}')
    results = ccr.run_analysis(folder / "analysis.toml").results()
    return results, (folder / "report.html").read_text(encoding="utf-8")


def test_an_estimator(data, tmp_path, monkeypatch):
    monkeypatch.setattr(Ridge, "__module__", "condcov_report.ridge")
    monkeypatch.setitem(sys.modules, "condcov_report.ridge", type("Module", (), {"Ridge": Ridge}))
    entry = registry.Registration("Ridge", "ridge", "ridge", estimator=True)
    monkeypatch.setitem(registry.ENTRIES, "Ridge", entry)
    # The registry derives these two from its list when it is imported.
    monkeypatch.setitem(registry.PUBLIC, "Ridge", "ridge:Ridge")
    monkeypatch.setattr(plan, "ESTIMATORS", (*registry.ESTIMATORS, "Ridge"))

    results, page = analysed(tmp_path, data, 'estimator = "Ridge"\npenalty = 1e-9')
    slopes = sm.OLS.from_formula("y ~ a + b", data).fit().params[1:]
    assert np.allclose(results["ridge"]["tables"]["coefficients"]["estimate"], slopes)
    assert f"{slopes['a']:.1f}" in page


def test_a_family_with_a_link_that_is_not_canonical(data, tmp_path, monkeypatch):
    monkeypatch.setitem(FAMILIES, "gamma", Gamma())
    model = ccr.VaryingCoefficientRegressor(index="u", family="gamma", structure=CONSTANT)
    ours = model.fit_formula("y ~ a + b", data).tidy()
    family = sm.families.Gamma(sm.families.links.Log())
    theirs = sm.GLM.from_formula("y ~ a + b", data, family=family).fit(tol=1e-12)
    assert np.allclose(ours["estimate"], theirs.params, atol=1e-5)
    assert np.allclose(ours["std_error"], theirs.bse, rtol=1e-4)

    results, page = analysed(tmp_path, data, 'family = "gamma"\nindex = "u"')
    effect = pd.DataFrame(results["varying_coefficients"]["tables"]["effects"]).iloc[0]
    assert effect["conf_low"] < 0.6 < effect["conf_high"]
    assert effect["std_error"] == pytest.approx((8 * 400) ** -0.5, rel=0.2)
    assert "gamma regression" in page
    assert not any(word in page.lower() for word in ("poisson", "expected count", "firth"))

    for model in (ccr.DirectionRegressor(), ccr.VaryingCoefficientRegressor(index="u")):
        limits = model.set_params(family="gamma").fit_formula("y ~ a + b", data)
        limits = limits.predict_interval(data, 0.8)
        assert 0.75 < data.y.between(limits.pred_low, limits.pred_high).mean() < 0.85


def test_a_variance_with_an_option_of_its_own(data, tmp_path, monkeypatch):
    monkeypatch.setattr(variances, "VARIANCES", (Spatial, *variances.VARIANCES))

    @declares_options
    @with_variance_options  # The estimators get their options this way when they are imported.
    class Regressor(ccr.VaryingCoefficientRegressor):
        pass

    model = Regressor(index="u", location="place").fit_formula("log(y) ~ a + b", data)
    clustered = Regressor(index="u", cluster="block")
    clustered.fit_formula("log(y) ~ a + b", data.assign(block=data.place // 1))
    assert np.allclose(model.effects()["std_error"], clustered.effects()["std_error"])

    ccr.Report(model).write(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "40 blocks of space" in page
    assert "robust within blocks of space" in page
