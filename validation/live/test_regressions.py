"""`compare_with_r` on default fits of every family and way of sampling, against live R."""

import numpy as np
import pandas as pd
import pytest

import condcov_report as ccr


@pytest.fixture(scope="module")
def panel():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(350), 4)
    u, x, w = rng.uniform(size=(3, len(subject)))
    eta = u * x + rng.normal(size=350)[subject] / 2
    columns = {"u": u, "x": x, "w": w + 0.2, "subject": subject, "fixed": subject % 2}
    return pd.DataFrame(columns).assign(
        y=eta + rng.normal(size=len(u)),
        event=eta + rng.logistic(size=len(u)) > 0,
        count=rng.poisson(np.exp(eta)),
        site=rng.choice(list("abc"), len(u)),
    )


@pytest.mark.filterwarnings("ignore::condcov_report.errors.DataWarning")
@pytest.mark.parametrize(
    ("response", "options", "function"),
    [
        ("event", {"focus": "x"}, "stats::glm"),
        ("event", {"cluster": "subject"}, "sandwich::vcovCL"),
        ("count", {"family": "poisson", "sampling_weights": "w"}, "survey::svyglm"),
        ("y", {"absorb": "subject"}, "sandwich::vcovHC"),
        ("y", {"absorb": "subject", "cluster": "subject"}, "sandwich::vcovCL"),
    ],
)
def test_a_fit_is_compared_in_its_constant_form(panel, response, options, function):
    model = ccr.VaryingCoefficientRegressor(index="u", **options)
    check = ccr.compare_with_r(model.fit_formula(f"{response} ~ x + site + fixed", panel))
    assert check.ok, check
    assert check.table.r_function.tolist() == [function] * 2
    assert check.passed == 2
