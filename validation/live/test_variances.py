"""The engine's sandwiches against R's sandwich and survey, from R's own scores and breads."""

import numpy as np
import pandas as pd
import pytest

from condcov_report.data import from_frame
from condcov_report.engine.variances import variance_of

SCRIPT = """
suppressMessages({library(sandwich); library(survey)})
d <- read.csv("d.csv")
d$scaled <- d$w / mean(d$w)
tight <- glm.control(epsilon = 1e-14, maxit = 100)
fit <- %s
found <- list(estfun(fit), summary(fit)$cov.unscaled, hatvalues(fit), %s)
for (j in 1:4) write.table(format(unname(as.matrix(found[[j]])), digits = 17), paste0(j, ".txt"),
                           quote = FALSE, row.names = FALSE, col.names = FALSE)
"""
LINEAR, WEIGHTED = "lm(y ~ a + b, d)", "lm(y ~ a + b, d, weights = scaled)"
LOGISTIC = "glm(y > 0 ~ a + b, binomial, d, control = tight)"
SURVEY = "vcov(svyglm(y ~ a + b, svydesign(ids = ~%s, weights = ~w, data = d)))"


@pytest.mark.parametrize(
    ("fit", "covariance", "roles", "correction"),
    [
        (LINEAR, "vcovHC(fit, 'HC0')", {}, None),
        (LOGISTIC, "vcovHC(fit, 'HC3')", {}, "leverage"),
        (LINEAR, "vcovCL(fit, d$g)", {"cluster": "g"}, "n_params"),
        (LOGISTIC, "vcovCL(fit, d$g)", {"cluster": "g"}, None),
        (WEIGHTED, SURVEY % 1, {"sampling_weights": "w"}, None),
        (WEIGHTED, SURVEY % "g", {"sampling_weights": "w", "cluster": "g"}, None),
    ],
)
def test_the_meat_is_r_s(rscript, tmp_path, fit, covariance, roles, correction):
    rng = np.random.default_rng(0)
    g = rng.integers(25, size=300)
    table = pd.DataFrame({"a": rng.normal(size=300), "b": rng.normal(size=25)[g], "g": g})
    table["w"] = rng.uniform(1, 9, 300)
    table["y"] = table.a + rng.normal(size=25)[g] + rng.normal(size=300)
    table.to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "fit.R").write_text(SCRIPT % (fit, covariance))
    rscript("fit.R")
    scores, bread, leverage, expected = (np.loadtxt(tmp_path / f"{j}.txt") for j in range(1, 5))
    variance = variance_of(from_frame(table.drop(columns="y"), table.y, roles))
    options = {"leverage": {"leverage": leverage}, "n_params": {"n_params": 3}}.get(correction, {})
    np.testing.assert_allclose(
        bread @ variance.meat(scores, **options) @ bread, expected, rtol=1e-8
    )
