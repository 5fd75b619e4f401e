"""The varying-coefficient estimator."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning

from ..base import Number, check_option, declares_options
from ..base.options import POSITIVE
from ..data import ModelData
from ..errors import InputError
from ..replicate import Seed, generator
from .fitting import Selection, Settings
from .inputs import check_size, column_names, index_values, term_names, to_sample
from .problem import CONSTANT, VARYING, VERDICTS
from .resampling import resample_count
from .results import VaryingResults
from .scad import TOLERANCE


@declares_options
class VaryingCoefficientRegressor(RegressorMixin, VaryingResults):
    """y = Σ_j a_j(u) x_j + noise, where each coefficient a_j is found zero, constant or varying.

    A local linear fit with group SCAD on levels and slopes proposes structures. Each is refitted
    without that penalty and scored. The best is improved a term at a time, and each of its curves
    gets its own bandwidth. A factor is one term.

    Parameters
    ----------
    index : name or position of the column u, which is then no predictor.
    index_scale : the scale on which curves are smooth. "rank" is (mid-rank − ½)/n and "raw" is
        the index as it is. "auto" is "rank", except that curves with their own bandwidths are
        drawn on whichever scale scores better; the verdicts depend on the ranks alone.
    bandwidth : "auto" gives each curve its own. "cv" and a number (h, the Epanechnikov kernel's
        half-width in the scale's units) give the local polynomial fit with one for all.
    degree : of that local polynomial: 1, or 0 for a local constant, which implies one bandwidth.
    structure : "auto", or a dict from terms, "Intercept" among them, to "zero", "constant" or
        "varying". Terms that it does not name are selected.
    criterion : "refit" is the score above; "bic" takes the penalised fit of least BIC as it is.
    n_anchors : at how many points local fits are made, or "all" for every value of the index.
    max_iter : the most sweeps of the penalised solver.
    n_bootstrap : resamples behind `stability_`, which are drawn when it is first used. "auto" is
        100, falling to 20 between 20,000 and 100,000 rows.
    n_jobs, random_state : joblib's workers, and the seed, for those resamples.

    Attributes
    ----------
    structure_ : dict of each term's verdict.
    constants_ : Series of the constant coefficients.
    bandwidths_ : Series of each varying term's bandwidth, on the scale `index_scale_`.
    bandwidth_ : h of the local fits.
    index_, fitted_values_, residuals_ : (n,) arrays for the rows that were used.
    screened_out_ : the terms that screening set to zero before selection.
    penalized_ : the group SCAD solution, or None when `structure` leaves no predictor to select.
    optimality_residual_ : its distance from a stationary point, in the response's spread.
    n_bootstrap_ : the number of resamples.
    n_iter_ : the sweeps that the solver made at the chosen penalties, counting from the path.
    tests_, stability_, comparison_, path_ : DataFrames, computed on first use.

    Examples
    --------
    >>> import condcov_report as ccr
    >>> model = ccr.VaryingCoefficientRegressor(index="lstat")
    >>> model.fit_formula("medv ~ rm + ptratio + age", ccr.datasets.load_boston()).structure_["rm"]
    'varying'
    """

    centred: ClassVar[bool] = False

    index: str | int = 0
    index_scale: str = "auto"
    bandwidth: str | float = "auto"
    degree: int = 1
    structure: str | Mapping[str, str] = "auto"
    criterion: str = "refit"
    n_anchors: int | str = 50
    max_iter: int = 20_000
    n_bootstrap: str | int = "auto"
    n_jobs: int | None = None
    random_state: Seed = 0

    def predict(self, X: Any) -> np.ndarray:
        """The fitted response for new rows, which hold the index too."""
        predictors, roles = self._encode(X)
        index = self._within_range(index_values(roles["index"]), depth=1)
        return self.solution_.refit.curves.predict(predictors, index)

    def roles(self) -> dict[str, str | int]:
        return {"index": self.index}

    def check_options(self) -> None:
        check_option("index", self.index, str, Number(-np.inf, whole=True))
        check_option("index_scale", self.index_scale, "auto", "rank", "raw")
        check_option("bandwidth", self.bandwidth, "auto", "cv", POSITIVE)
        check_option("degree", self.degree, 0, 1)
        check_option("structure", self.structure, "auto", Mapping)
        check_option("criterion", self.criterion, "refit", "bic")
        check_option("n_anchors", self.n_anchors, "all", Number(2, whole=True))
        check_option("max_iter", self.max_iter, Number(1, whole=True))
        check_option("n_bootstrap", self.n_bootstrap, "auto", Number(0, whole=True))
        check_option("n_jobs", self.n_jobs, None, -1, Number(1, whole=True))
        generator(self.random_state)

    def _check_width(self, term_of: list[str]) -> None:
        check_size(term_of)

    def _fit(self, data: ModelData) -> None:
        if "index" not in data.roles:
            raise InputError("The data has no index. Prepare it with this estimator's `prepare`.")
        self.sample_ = sample = to_sample(data, self.structure)
        self.settings_ = Settings(
            self.index_scale,
            self.bandwidth,
            self.degree,
            self.criterion,
            self.n_anchors,
            int(self.max_iter),
        )
        self.n_bootstrap_ = resample_count(self.n_bootstrap, data.n)
        self.solution_ = fit = Selection(sample, self.settings_).finish()
        refit, terms = fit.refit, np.array(term_names(data), dtype=object)
        self.structure_ = {term: VERDICTS[v] for term, v in zip(terms, fit.verdicts, strict=True)}
        constant, varying = self._column_verdicts() == CONSTANT, fit.verdicts == VARYING
        columns = np.array(column_names(data), dtype=object)
        self.constants_ = pd.Series(refit.curves.values[0, constant], columns[constant])
        self.bandwidths_ = pd.Series(refit.bandwidths[varying], terms[varying])
        self.bandwidth_ = fit.bandwidth
        self.index_, self.index_name_ = sample.index, str(data.roles["index"].name)
        self.index_scale_ = refit.curves.scale.name
        self.residuals_, self.fitted_values_ = refit.residuals, data.y - refit.residuals
        self.screened_out_ = np.delete(terms, fit.kept).tolist()
        self.penalized_ = fit.penalised
        self.optimality_residual_ = fit.penalised.optimality_residual if fit.penalised else 0.0
        self.n_iter_ = fit.penalised.sweeps if fit.penalised else 1
        self._warn_of_trouble()

    def _warn_of_trouble(self) -> None:
        fit = self.solution_
        if self.screened_out_:
            first = int(self.data_.intercept)
            self._warn(
                f"There were too many terms for local fits, so they were screened first: "
                f"{len(fit.kept) - first} of {len(fit.verdicts) - first} were kept, and the others "
                "are reported as zero."
                + fit.crowded
                * " Screening ran out of room, and some of those do matter. Use fewer terms."
            )
        if fit.refit.thin_windows:
            self._warn(
                f"At {fit.refit.thin_windows} values of {self.index_name_!r}, the rows within the "
                "bandwidth do not determine every curve, and the linear model's coefficients fill "
                "the gaps. Use a wider bandwidth, or bandwidth='auto'."
            )
        if not self.optimality_residual_ <= TOLERANCE:
            self._warn(
                f"The penalised fit did not converge in {self.max_iter} sweeps: its optimality "
                f"residual is {self.optimality_residual_:.1e}. Raise max_iter.",
                ConvergenceWarning,
            )
