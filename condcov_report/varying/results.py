"""A fitted model's verdicts, tables and predictions, and what is computed on first use."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from ..base import Number, check_option
from ..base.options import PROBABILITY
from ..engine.prediction import Noise
from ..replicate import Seed
from ..threads import on_first_use, serial_blas
from . import resampling
from .bands import VaryingBands
from .estimates import VaryingEstimates
from .fitting import FitOptions
from .influence import influential_rows
from .inputs import CONSTANT, FREE, VARYING, VERDICTS, ZERO, index_values, term_names
from .intervals import noise_about, prediction_table
from .unselected import combined_tests

_SELECTED_AGAIN = {"structure": "auto", "bandwidth": "auto", "degree": 1, "criterion": "refit"}


class VaryingResults(VaryingEstimates, VaryingBands):
    """The reading half of `VaryingCoefficientRegressor`."""

    n_bootstrap: str | int
    n_bootstrap_: int
    n_jobs: int | None
    random_state: Seed

    options_: FitOptions
    fitted_values_: np.ndarray

    @serial_blas()
    def predict_interval(self, X: Any, conf_level: float = 0.95) -> pd.DataFrame:
        """Predictions for new rows, on the response's scale, with two intervals.

        `conf_low` and `conf_high` hold the mean: for a binary outcome, the probability. `pred_low`
        and `pred_high` hold a new response, such as a count or one trial's outcome.
        """
        check_option("conf_level", conf_level, PROBABILITY)
        new = self._new_rows(X)
        index = self._within_range(index_values(new.roles["index"]))
        table = prediction_table(self.solution_, self._noise, new.X, index, new.roles, conf_level)
        table = table.set_axis(new.rows).reindex(range(new.size))
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    def verdicts(self) -> pd.DataFrame:
        """One row a term: its verdict and the evidence for it.

        `probability` is the verdict's, and `finding` says it in words. `margin_zero`,
        `margin_constant` and `margin_varying` say how much worse the score is under that verdict,
        and `margin` is the least of the rivals'. `p_zero` and `p_constant` are from `tests_`.
        `source` is "selected", "fixed" or "screened out".
        """
        check_is_fitted(self)
        fit, terms = self.solution_, np.arange(len(self.specification_.terms))
        rivals = np.where(fit.verdicts[:, None] == np.arange(3), np.nan, fit.scores)
        source = np.where(np.isin(terms, fit.kept), "selected", "screened out")
        return pd.DataFrame(
            {
                "term": term_names(self.data_),
                "verdict": np.take(VERDICTS, fit.verdicts),
                "source": np.where(self.specification_.fixed == FREE, source, "fixed"),
                "margin": np.fmin.reduce(rivals, axis=1),
                **{f"margin_{name}": fit.scores[:, v] for v, name in enumerate(VERDICTS)},
                "p_zero": self._tests[:, 0, 2],
                "p_constant": self._tests[:, 1, 2],
                "bandwidth": fit.selected.bandwidths,
                "kernel": fit.selected.kernels,
                "probability": fit.probabilities[terms, fit.verdicts],
                "bent": fit.bent,
                "bend_probability": fit.bend_probabilities,
                "finding": self._findings(),
            }
        )

    def influence(self, count: int = 10) -> pd.DataFrame:
        """The rows of largest Cook's distance. `row` counts from 1 in the table that was given."""
        check_is_fitted(self)
        check_option("count", count, Number(1, whole=True))
        return influential_rows(self.specification_, self.solution_, count)

    def glance(self) -> pd.DataFrame:
        """One row about the whole fit, with the linear model's errors beside its own."""
        check_is_fitted(self)
        fit, spec = self.solution_, self.specification_
        predictors = fit.verdicts[int(spec.data.intercept) :]
        ours, linear = self.comparison_.to_dict("records")
        penalised = fit.penalised
        facts = {
            "n": spec.data.n,
            "index": self.index_name_,
            "index_scale": fit.selected.curves.scale.name,
            "n_varying": int((predictors == VARYING).sum()),
            "n_constant": int((predictors == CONSTANT).sum()),
            "n_zero": int((predictors == ZERO).sum()),
            "n_screened_out": len(fit.verdicts) - len(fit.kept),
            "df": float(fit.selected.leverage.sum()),
            "rss": float(np.sum(spec.weights * self.residuals_**2)),
            "r_squared": ours["r_squared"],
            "cv_rmse": ours["cv_rmse"],
            "linear_r_squared": linear["r_squared"],
            "linear_cv_rmse": linear["cv_rmse"],
            "bandwidth": fit.bandwidth,
            "lambda_level": penalised.lambda_level if penalised else np.nan,
            "lambda_slope": penalised.lambda_slope if penalised else np.nan,
            "n_bent": int(fit.bent.sum()),
            "family": self._family.name,
            "scale": self._scale,
            "variance": spec.variance.kind,
            "n_units": spec.variance.n_units,
            "dispersion": fit.selected.dispersion,
            "cv_deviance": ours["cv_deviance"],
            "linear_cv_deviance": linear["cv_deviance"],
        }
        return pd.DataFrame([facts])

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table of results."""
        tidy = self.tidy()
        constants = tidy[tidy["verdict"] == "constant"].drop(columns="verdict")
        return {
            "fit": self.glance(),
            "effects": self.effects(),
            "verdicts": self.verdicts(),
            "constants": constants.reset_index(drop=True),
            "curves": self.bands(),
            "trend": self.trend(),
            "bends": self.bend_curves(),
            "tests": self.tests_,
            "log_scale": self.log_scale_,
            "stability": self.stability_,
            "comparison": self.comparison_,
            "path": self.path_,
            "influence": self.influence(),
        }

    @on_first_use
    def tests_(self) -> pd.DataFrame:
        """Tests that each term is zero, and that it is constant, which do not use the verdicts.

        A term that only bends is constant. After screening, terms that were screened out have no
        tests, and the other p-values are multiplied by the number of terms, to allow for it.
        """
        found = self._tests
        tests = pd.DataFrame(found.reshape(-1, 3), columns=["statistic", "df", "p_value"])
        tests.insert(0, "term", np.repeat(np.array(term_names(self.data_), object), 2))
        tests.insert(1, "hypothesis", ["zero", "constant"] * len(found))
        return tests

    @on_first_use
    def stability_(self) -> pd.DataFrame:
        """The probability of each verdict for each term, and of a `bend`.

        Where `n_bootstrap` is a number, these are shares of so many resamples instead. The table is
        empty with `n_bootstrap=0`, or when `structure` leaves nothing to select.
        """
        spec, fit = self._unchanged(), self.solution_
        shares = np.column_stack([fit.probabilities, fit.bend_probabilities])
        if self.n_bootstrap == 0 or FREE not in spec.fixed:
            shares = shares[:0]
        elif self.n_bootstrap_:
            drawn = self.n_bootstrap_, self.random_state, self.n_jobs
            shares = resampling.bootstrap_frequencies(spec, self.options_, *drawn)
        verdicts = fit.verdicts[: len(shares)]
        return pd.DataFrame(
            {
                "term": pd.Series(term_names(self.data_)[: len(shares)], dtype=str),
                "verdict": np.take(VERDICTS, verdicts),
                "agreement": shares[np.arange(len(shares)), verdicts],
                **dict(zip([*VERDICTS, "bend"], shares.T, strict=True)),
            }
        )

    @on_first_use
    def comparison_(self) -> pd.DataFrame:
        """Fitted and cross-validated errors of this model and of a linear one of the same family.

        The linear model also has the index as a predictor. Each fold repeats the whole selection,
        and keeps clusters whole; in time, folds only look ahead. `deviance` is the mean deviance,
        and `explained` the share of it that a model explains. `worst_share` is the share of the
        held-out deviance that is `worst_row`'s alone.
        """
        spec = self._unchanged()
        return resampling.compare_with_linear(
            spec, self.options_, self.solution_.kept, self.solution_.linear
        )

    @on_first_use
    def log_scale_(self) -> pd.DataFrame:
        """For a count that was fitted as Gaussian: whether each varying effect varies as a ratio.

        A constant rate ratio is a varying difference wherever the count's level changes. So the
        terms are judged again under `family="poisson"`. For any other fit the table is empty.
        """
        spec, first = self._unchanged(), int(self.data_.intercept)
        y, columns = spec.outcome.y, ["term", "verdict", "probability", "p_constant"]
        varying = np.flatnonzero(self.solution_.verdicts[first:] == VARYING) + first
        table = self.verdicts().iloc[:0]
        is_count = y.min() >= 0 and (y == y.round()).all()
        if len(varying) and self._family.linear and is_count and spec.outcome.offset is None:
            with warnings.catch_warnings(action="ignore"):  # This fit has given them already.
                again = clone(self).set_params(family="poisson", **_SELECTED_AGAIN)
                table = again.fit_data(self.data_).verdicts().iloc[varying]
        return table[columns].assign(survives=table["verdict"] == "varying").reset_index(drop=True)

    @on_first_use
    def path_(self) -> pd.DataFrame:
        """The penalised fit over the grid of penalties: one row a pair of them."""
        check_is_fitted(self)
        path = self.solution_.path
        lambdas, bic = (path.lambdas, path.bic) if path else (np.empty((0, 2)), np.empty(0))
        verdicts = path.verdicts[:, int(self.data_.intercept) :] if path else np.empty((0, 0))
        return pd.DataFrame(
            {
                "lambda_level": lambdas[:, 0],
                "lambda_slope": lambdas[:, 1],
                "n_varying": (verdicts == VARYING).sum(axis=1),
                "n_constant": (verdicts == CONSTANT).sum(axis=1),
                "bic": bic,
                "chosen": np.arange(len(bic)) == self.solution_.chosen,
            }
        )

    @on_first_use
    def _tests(self) -> np.ndarray:
        return combined_tests(self._averages, self._shapes)

    @on_first_use
    def _noise(self) -> Noise:
        return noise_about(self.solution_)

    def _summary_tables(self) -> dict[str, pd.DataFrame]:
        verdicts, effects, tidy = self.verdicts(), self.effects(), self.tidy()
        verdicts = verdicts.loc[verdicts["source"] != "screened out"]
        scale = "" if self._family.linear else f" on the {self._scale}"
        interval = ["term", "estimate", "std_error", "conf_low", "conf_high", "p_value"]
        shown = [*interval, *(name for name in ("ratio", "marginal") if name in effects), "finding"]
        return {
            f"average effects{scale}, with nothing selected": effects[shown],
            "verdicts": verdicts[["term", "finding", "probability", "p_zero", "p_constant"]],
            f"constants{scale}, given the verdicts": tidy.loc[
                tidy["verdict"] == "constant", interval
            ],
            "the varying terms again, on the log scale": self.log_scale_,
        }
