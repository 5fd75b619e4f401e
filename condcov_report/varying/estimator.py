"""The varying-coefficient estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning

from ..base import Number, SamplingOptions, check_option, declares_options
from ..base.estimator import at_rows
from ..base.options import POSITIVE
from ..base.sampling import check_column
from ..data import ModelData
from ..engine.families import FAMILIES
from ..replicate import Seed, generator
from .fitting import fit_specification
from .inputs import (
    CONSTANT,
    VARYING,
    VERDICTS,
    FitOptions,
    check_size,
    check_specification,
    column_names,
    index_values,
    specify,
    term_names,
)
from .resampling import resample_count
from .results import VaryingResults
from .scad import TOLERANCE


@declares_options
class VaryingCoefficientRegressor(RegressorMixin, SamplingOptions, VaryingResults):
    """g(E y) = Σ_j a_j(u) x_j + Σ_j b_j(x_j), where each a_j is found zero, constant or varying.

    The bend b_j lets a predictor's own effect be curved, so that this is not mistaken for a change
    along the index u. Group SCAD proposes structures, which are weighed by their marginal
    likelihood. Verdicts, curves and constants are those of the best structure, and predictions
    average over the plausible ones. A factor is one term.

    Parameters
    ----------
    index : name or position of the column u, which is then no predictor.
    family : "gaussian", "binomial" or "poisson". "auto" is binomial for a response of two values
        or `cbind(successes, failures)`, Poisson for counts with an offset, and else Gaussian.
    focus : the term, or a list of terms, whose effect is the question. No term is then dropped.
    bends : "auto" lets every numeric term that `structure` does not fix have a bend; False, none;
        and a list, only those. A local polynomial fit and `criterion="bic"` have no bends.
    absorb : a column, or a list of them, whose levels have fixed effects that are not reported.
    cluster, time, sampling_weights : the columns that say how the rows were sampled. An evenly
        spaced index is taken as time whenever the residuals along it are correlated.
    index_scale : the scale on which curves are smooth. "rank" is (mid-rank − ½)/n and "raw" is
        the index as it is. "auto" is "rank", except that curves with their own bandwidths are
        drawn on whichever scale scores better; the verdicts depend on the ranks alone.
    bandwidth : "auto" gives each curve its own. "cv" and a number (h, the Epanechnikov kernel's
        half-width in the scale's units) give the local polynomial fit with one for all.
    degree : of that local polynomial: 1, or 0 for a local constant, which implies one bandwidth.
    structure : "auto", or a dict from terms, "Intercept" among them, to "zero", "constant" or
        "varying". Terms that it does not name are selected.
    criterion : "refit" weighs the structures; "bic" takes the penalised fit of least BIC as it is.
    n_anchors : at how many points local fits are made, or "all" for every value of the index.
    max_iter : the most sweeps of the penalised solver.
    n_bootstrap : "auto" fills `stability_` with the verdicts' probabilities, and a number with
        their shares in so many resamples, which are drawn when it is first used.
    n_jobs, random_state : joblib's workers, and the seed, for those resamples.

    Attributes
    ----------
    structure_ : dict of each term's verdict.
    bends_ : list of the terms whose own effect is curved.
    constants_ : Series of the constant coefficients. For a term with a bend, that is the slope of
        the straight line which lies nearest to its effect over the rows.
    family_, variance_ : the family's name, and what was taken to be independent.
    bandwidths_ : Series of each varying term's bandwidth, on the scale `index_scale_`.
    bandwidth_ : h of the local fits.
    index_, fitted_values_, residuals_ : (n,) arrays for the rows that were used, as `predict`'s.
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
    >>> "rm" in model.fit_formula("medv ~ rm + ptratio + age", ccr.datasets.load_boston()).bends_
    True
    """

    centred: ClassVar[bool] = False
    takes_offset: ClassVar[bool] = True
    takes_trials: ClassVar[bool] = True

    index: str | int = 0
    family: str = "auto"
    focus: str | Sequence[str] | None = None
    bends: str | bool | Sequence[str] = "auto"
    absorb: str | int | Sequence[str | int] | None = None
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
        """The mean response for new rows, which hold the index too: for two classes, a probability.

        It averages over the plausible structures. An incomplete row of a formula's data
        gets NaN, and a new level of an absorbed factor the levels' mean effect.
        """
        eta = self.linear_predictor(X)
        return self.specification_.outcome.family.mean(eta)

    def linear_predictor(self, X: Any) -> np.ndarray:
        """`predict` on the scale of the link, any offset included."""
        new = self._new_rows(X)
        index = self._within_range(index_values(new.roles["index"]))
        return at_rows(self.solution_.predictor.whole(new.X, index, new.roles), new)

    def roles(self) -> dict[str, str | int]:
        absorbed = {f"absorb:{j}": column for j, column in enumerate(_listed(self.absorb))}
        return {"index": self.index} | super().roles() | absorbed

    def check_options(self) -> None:
        super().check_options()
        check_option("index", self.index, str, Number(-np.inf, whole=True))
        check_option("family", self.family, "auto", *FAMILIES)
        check_option("focus", self.focus, None, str, list, tuple)
        check_option("bends", self.bends, "auto", False, list, tuple)
        for column in _listed(self.absorb):
            check_column("absorb", column)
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

    def _drops_remote_rows(self, data: ModelData) -> bool:
        return (self.structure, self.bandwidth, self.criterion) == ("auto", "auto", "refit")

    def _fit(self, data: ModelData) -> None:
        self._require_roles(data)
        options = FitOptions(
            index_scale=self.index_scale,
            bandwidth=self.bandwidth,
            degree=self.degree,
            criterion=self.criterion,
            n_anchors=self.n_anchors,
            max_iter=int(self.max_iter),
            structure={} if isinstance(self.structure, str) else dict(self.structure),
            bends=self.bends,
            focus=_listed(self.focus),
            family=self.family,
        )
        spec = specify(data, options)
        check_specification(spec, options)
        # A resample of few values must not be taken for another family.
        self.options_ = replace(options, family=spec.outcome.family.name)
        self.solution_ = fit = fit_specification(spec, options)
        self.specification_ = spec = fit.specification
        self.family_, self.variance_ = spec.outcome.family.name, spec.variance
        self.n_bootstrap_ = resample_count(self.n_bootstrap)

        selected, terms = fit.selected, np.array(term_names(data), dtype=object)
        self.structure_ = {term: VERDICTS[v] for term, v in zip(terms, fit.verdicts, strict=True)}
        self.bends_ = terms[fit.bent].tolist()
        constant, varying = np.zeros(len(column_names(data)), dtype=bool), fit.verdicts == VARYING
        for term in np.flatnonzero(fit.verdicts == CONSTANT):
            constant[spec.terms[term]] = True
        columns = np.array(column_names(data), dtype=object)
        self.constants_ = pd.Series(selected.curves.values[0, constant], columns[constant])
        self.bandwidths_ = pd.Series(selected.bandwidths[varying], terms[varying])
        self.bandwidth_ = fit.bandwidth
        self.index_, self.index_name_ = spec.index, str(data.roles["index"].name)
        self.index_scale_ = selected.curves.scale.name
        self.fitted_values_ = spec.outcome.family.mean(fit.linear)
        self.residuals_ = spec.outcome.y - self.fitted_values_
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
        if fit.selected.thin_windows:
            self._warn(
                f"At {fit.selected.thin_windows} values of {self.index_name_!r}, the rows in the "
                "bandwidth do not determine every curve, and the linear model's coefficients fill "
                "the gaps. Use a wider bandwidth, or bandwidth='auto'."
            )
        for term in np.array(term_names(self.data_), dtype=object)[fit.unidentified]:
            self._warn(
                f"{term!r} does not change within the absorbed levels, so its effect cannot be "
                "told from theirs. Only that effect's change along the index can be estimated."
            )
        if fit.separated:
            self._warn(
                "Some terms separate the outcomes: they predict some rows perfectly, and the "
                "likelihood has no maximum. The constants were given a weak prior to keep them "
                "finite. Their signs can be trusted, but the data do not limit their sizes."
            )
        elif not fit.selected.converged:
            self._warn(
                "The iterations for the family's likelihood did not converge, and the estimates "
                "are those of the last step. Look for rows or levels whose outcome never varies.",
                ConvergenceWarning,
            )
        if not self.optimality_residual_ <= TOLERANCE:
            self._warn(
                f"The penalised fit did not converge in {self.max_iter} sweeps: its optimality "
                f"residual is {self.optimality_residual_:.1e}. Raise max_iter.",
                ConvergenceWarning,
            )


def _listed(option: Any) -> list[Any]:
    """An option that may be None, one value or several, as a list."""
    if option is None:
        return []
    return list(option) if isinstance(option, list | tuple) else [option]
