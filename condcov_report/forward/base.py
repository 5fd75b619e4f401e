"""What `DirectionRegressor` and `DirectionClassifier` share: the fit, its tests and its tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..base import DirectionEstimator, Number, SamplingOptions, check_option, declares_options
from ..base.elimination import Elimination, checked_threshold
from ..base.options import PROBABILITY
from ..data import ModelData
from ..engine.families import Outcome
from ..engine.variances import variance_of
from ..errors import InputError
from ..multi_index import term_tests
from ..multi_index.fitting import most_directions
from ..multi_index.newton import converge, evaluate
from ..threads import lazy, serial_blas
from . import held_out, profiles
from .settings import Settings
from .solution import solve

MIN_ROWS = 8
_MOST_ELIMINATED = 1000  # Directions times columns. Elimination costs their cube.
_REFIT_STEPS = 4


@declares_options
class ForwardModel(DirectionEstimator, SamplingOptions):
    """The options and attributes are described on `DirectionRegressor`."""

    n_components: str | int = "auto"
    max_components: int | None = None
    alpha: float = 0.05
    sparse: str | bool = "auto"
    rotation: str = "simple"
    random_state: int | None = 0

    def predictor_tests(self) -> pd.DataFrame:
        """For each term, the test that the response needs it, given all the others.

        A factor is one term. After a sparse fit, only the selected terms are tested, and their
        p-values are multiplied by the number of terms, which allows for the search. A dense fit
        with fewer than two rows a column has the linear model's tests, and with one row none.
        """
        check_is_fitted(self)
        return self._tests.copy()

    def eliminate(self, threshold: str | float = "auto", keep: Sequence[str] = ()) -> Elimination:
        """Drop the weakest term, again and again, until each p-value is at most `threshold`.

        "auto" is `alpha` over the number of terms, so that the chance of keeping any needless term
        is about `alpha`. Terms named in `keep` stay in any case.
        """
        check_is_fitted(self)
        level, keep = checked_threshold(threshold, keep, self.data_.terms, self.alpha)
        if not self._can_eliminate:
            raise InputError(
                f"Backward elimination cannot judge {self.data_.p:,} columns on {self.data_.n:,} "
                "rows. Use sparse=True, which selects them."
            )
        with serial_blas():
            table = term_tests.eliminate(self._coefficients, self._fitted_terms, level, keep)
        others = [term for term in self.data_.terms if term not in self._fitted_terms]
        unselected = pd.DataFrame({"term": others, "kept": [term in keep for term in others]})
        if others:
            table = pd.concat([table, unselected], ignore_index=True)
        return Elimination(self, level, table)

    @property
    def elimination_(self) -> Elimination:
        """`eliminate()` with its defaults, computed on first use."""
        check_is_fitted(self)
        return Elimination(self, self.alpha / len(self.data_.terms), self._eliminated.copy())

    def selection(self) -> pd.DataFrame:
        """Each term that the fit uses, and whether it is selected: the selected ones first.

        These are the terms that a sparse fit chose, or else those that `eliminate()` keeps. A dense
        fit to as many columns as rows cannot tell the terms apart, and selects them all.
        `p_value` is the term's test given all the others.
        """
        tests = self.predictor_tests()[["term", "p_value"]]
        selected = np.full(len(tests), self.n_components_ > 0)
        if self._can_eliminate and not self.sparse_:
            selected = tests["term"].isin(self.elimination_.kept).to_numpy()
        table = tests.assign(selected=selected)[["term", "selected", "p_value"]]
        return table.sort_values(
            ["selected", "p_value"], ascending=[False, True], ignore_index=True
        )

    def directions(self, conf_level: float = 0.95) -> pd.DataFrame:
        """For each direction, and each class: what it moves, and by how much.

        `share` is its share of the fit's squared slopes, and `moves` says whether more of that is
        in the "mean" or the "spread". `anchor` is the column on which it alone has a loading.
        `estimate` is the change in the mean from the score's 10% point to its 90% point, given that
        the other scores are at their medians. Its interval takes the directions as given.
        """
        check_is_fitted(self)
        loadings, columns, parts = self.solution_.loadings, self._fitted_columns, []
        for j, (shares, anchor) in enumerate(zip(loadings.shares.T, loadings.anchors, strict=True)):
            points = profiles.along(self.solution_, self._own, j, np.array(profiles.COMPARED))
            table = profiles.change(self.solution_, points, conf_level, self._typical_offset)
            low, high = self._reported(points)[:, j]
            about = {"direction": j + 1, "anchor": columns[anchor] if anchor >= 0 else None}
            about |= {"share": shares.sum(), "moves": ("mean", "spread")[shares.argmax()]}
            about |= self._output_labels() | {"score_low": low, "score_high": high}
            parts.append(pd.DataFrame(about | table.to_dict("series")))
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["direction"])

    def link(self, at: Any = None, conf_level: float = 0.95) -> pd.DataFrame:
        """The response's mean, or each class's probability, as a function of the scores.

        By default it runs along each direction, with the other scores at their medians, and has a
        band that holds for each whole curve. `at` gives (n, d) scores instead, as `transform`
        does. Intervals take the directions as given. Any offset is at its median.
        """
        check_is_fitted(self)
        check_option("conf_level", conf_level, PROBABILITY)
        d, parts = self.n_components_, []
        with serial_blas():
            if at is not None:
                scores = np.asarray(at, dtype=float)
                scores = scores[:, None] if scores.ndim == 1 and d == 1 else scores
                if scores.shape[1:] != (d,) or not np.isfinite(scores).all():
                    raise InputError(f"at must hold finite scores, in {d} columns.")
                own = np.linalg.solve(self.solution_.loadings.mapping, (scores - self._origin).T).T
                places = dict(zip(self.get_feature_names_out(), scores.T, strict=True))
                return self._link_table(places, own, conf_level, band=False)
            for j in range(d):
                own = profiles.profile_points(self.solution_, self._own, j)
                place = {"direction": j + 1, "score": self._reported(own)[:, j]}
                parts.append(self._link_table(place, own, conf_level, band=True))
        return pd.concat(parts, ignore_index=True) if d else pd.DataFrame(columns=["direction"])

    @property
    def dimension_path_(self) -> pd.DataFrame:
        """Each number of directions that was tried: its `gain` over one fewer, and its `price`.

        Both are in −2 log likelihood. `df` is the fit's effective number of parameters.
        """
        check_is_fitted(self)
        rows = [(d, s.gain, s.price, s.fit.df) for d, s in enumerate(self.solution_.stages)]
        table = pd.DataFrame(rows, columns=["n_components", "gain", "price", "df"])
        return table.assign(chosen=table["n_components"] == self.n_components_)

    @lazy
    def comparison_(self) -> pd.DataFrame:
        """The cross-validated error of each number of directions, and of the linear model.

        It goes up to one direction more than the fit has, and is computed on first use.
        """
        self._check_data()
        d, prepared = self.n_components_, self.solution_.link.fitted.prepared
        most = max(d, min(d + 1, self.max_components or most_directions(prepared)))
        return held_out.comparison(
            self.data_, self._outcome, self.variance_, self._settings(), d, most
        )

    def refit_directions(self, rows: np.ndarray) -> np.ndarray:
        """(d, p) directions from these of the fitted rows alone, a few steps from the whole fit."""
        self._check_data()
        fitted = self.solution_.link.fitted
        with serial_blas():
            fit = converge(evaluate(fitted.rows.problem(rows), fitted.model), _REFIT_STEPS, 0.5)
        axes = fit.model.directions @ fitted.rows.components.axes
        return self.data_.widen(self._spread_out(self.solution_.loadings.mapping @ axes, 0.0))

    def tidy(self, conf_level: float = 0.95, standardized: bool = False) -> pd.DataFrame:
        """One row for each direction and predictor: its loading, raw unless `standardized`.

        A loading that the rotation fixes at zero has no interval. A sparse fit lists only the
        selected columns, without intervals, since those would ignore the selection.
        """
        table = super().tidy(conf_level, standardized)
        return table[table["term"].isin(self._fitted_columns)].reset_index(drop=True)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table of results. The first call runs the cross-validation."""
        tables = {
            "fit": self.glance(),
            "dimension_path": self.dimension_path_,
            "comparison": self.comparison_,
            "directions": self.directions(),
            "loadings": self.tidy(),
            "standardized_loadings": self.tidy(standardized=True),
            "predictor_tests": self.predictor_tests(),
            "selection": self.selection(),
            "link": self.link(),
        }
        return tables | {"elimination": self.elimination_.table} if self._can_eliminate else tables

    def check_options(self) -> None:
        super().check_options()
        self._check_components()
        check_option("max_components", self.max_components, None, Number(1, whole=True))
        check_option("sparse", self.sparse, "auto", True, False)
        check_option("rotation", self.rotation, "simple", "principal")
        check_option("random_state", self.random_state, None, Number(whole=True))

    def _check_width(self, term_of: list[str]) -> None:
        """Any number will do: beyond a thousand columns, no p × p matrix is formed."""

    def _fit_directions(self, data: ModelData, outcome: Outcome | None) -> None:
        """Without an `outcome`, the data's response holds three or more classes."""
        self._require_size(data, 2)
        self._require_roles(data)
        self.variance_, self._outcome = variance_of(data), outcome
        if self.variance_.size < MIN_ROWS:
            counted = " The weights count repeats; see sampling_weights." * (
                data.weights is not None
            )
            raise InputError(
                f"{type(self).__name__} needs at least {MIN_ROWS} rows, and has "
                f"{self.variance_.size:g}.{counted}"
            )
        settings = self._settings()
        self.solution_ = solution = solve(data, outcome, self.variance_, settings)
        fitted = solution.link.fitted
        if fitted.d < (settings.n_components or 0):
            raise InputError(
                f"n_components={self.n_components}, but these data allow at most {fitted.d}: no "
                "more than the predictors (n_features), and with few rows fewer than the classes."
            )
        self.sparse_, self.spread_ = solution.columns is not None, len(fitted.model.parts) > 1
        self.refined_ = fitted.stage.scoring is None
        self._set_loadings(self._spread_out(solution.loadings.estimates, 0.0))
        self.support_ = data.widen(self._spread_out(np.ones(len(self._fitted_columns)), 0.0)) > 0
        self._warn_of_separation()

    def _settings(self) -> Settings:
        return Settings(
            None if self.n_components == "auto" else int(self.n_components),
            self.max_components,
            self.alpha,
            None if self.sparse == "auto" else bool(self.sparse),
            self.rotation,
            self.random_state,
        )

    def _facts(self) -> dict[str, Any]:
        ours, linear = (self.comparison_.iloc[at] for at in (self.n_components_, -1))
        return {
            "family": self.family_,  # type: ignore[attr-defined]
            "variance": self.variance_.kind,
            "sparse": self.sparse_,
            "spread": self.spread_,
            "refined": self.refined_,
            "df": self.solution_.link.fitted.stage.fit.df,
            "measure": ours["measure"],
            "cv_error": ours["cv_error"],
            "cv_r_squared": ours["cv_r_squared"],
            "linear_cv_error": linear["cv_error"],
            "linear_cv_r_squared": linear["cv_r_squared"],
        }

    def _summary_tables(self) -> dict[str, pd.DataFrame]:
        tests = self.predictor_tests().merge(self.selection()[["term", "selected"]])
        return {
            "held-out error": self.comparison_[["model", "cv_error", "cv_r_squared", "chosen"]],
            "standardized loadings": self.tidy(standardized=True),
            "tests of terms": tests[["term", "statistic", "df", "p_value", "selected"]],
        }

    def _output_labels(self) -> dict[str, Any]:
        """Columns that name the linear predictors, where there are several."""
        return {}

    def _link_table(
        self, place: dict[str, Any], own: np.ndarray, conf_level: float, band: bool
    ) -> pd.DataFrame:
        found = profiles.link_at(self.solution_, own, conf_level, self._typical_offset, band)
        labels = self._output_labels()
        parts = [
            pd.DataFrame(place | {name: values[k] for name, values in labels.items()} | columns)
            for k, columns in enumerate(found)
        ]
        return pd.concat(parts, ignore_index=True)

    def _reported(self, own: np.ndarray) -> np.ndarray:
        """The fit's own scores as `transform` gives them."""
        return own @ self.solution_.loadings.mapping.T + self._origin

    @property
    def _origin(self) -> np.ndarray:
        """The reported scores of the fit's centre, which sampling weights move."""
        centre = self.solution_.link.fitted.rows.components.centre
        shift = self._spread_out(centre, np.nan) - self.data_.mean
        return self._loadings[0] @ np.nan_to_num(shift)

    @property
    def _typical_offset(self) -> float:
        offset = None if self._outcome is None else self._outcome.offset
        return 0.0 if offset is None else float(np.median(offset))

    @lazy
    def _own(self) -> np.ndarray:
        self._check_data()
        return self.solution_.own_scores(self.data_.X)

    @lazy
    def _errors(self) -> np.ndarray:  # type: ignore[override]
        if not self._has_intervals:
            return np.full(self._loadings.shape, np.nan)
        self._check_data()
        return self.solution_.loadings.std_errors

    def _loading_df(self) -> np.ndarray | None:
        if not self._has_intervals:
            return None
        with serial_blas():
            return self.solution_.loadings.df.ravel()

    @lazy
    def _coefficients(self) -> term_tests.Coefficients | None:
        self._check_data()
        return term_tests.coefficients_of(self.solution_.loadings)

    @lazy
    def _tests(self) -> pd.DataFrame:
        tests = term_tests.term_tests(self._coefficients, self._fitted_terms)
        if self.sparse_:
            p_values = ["p_value", "p_value_normal"]
            tests[p_values] = (tests[p_values] * len(self.data_.terms)).clip(upper=1.0)
        return tests

    @lazy
    def _eliminated(self) -> pd.DataFrame:
        return self.eliminate().table

    @property
    def _can_eliminate(self) -> bool:
        columns = len(self._fitted_columns)
        small = columns * max(self.n_components_, 1) <= _MOST_ELIMINATED
        return small and self._coefficients is not None

    @property
    def _has_intervals(self) -> bool:
        """Not after a selection, nor with so few rows that the ridge decides the loadings."""
        wide = self.solution_.link.fitted.prepared.wide
        return self.n_components_ > 0 and not self.sparse_ and not wide

    @property
    def _fitted_columns(self) -> list[str]:
        at, columns = self.solution_.columns, self.data_.columns
        return columns if at is None else [columns[j] for j in at]

    @lazy
    def _fitted_terms(self) -> dict[str, np.ndarray]:
        """Each term's positions among the fitted columns."""
        at, terms = self.solution_.columns, self.data_.terms
        if at is None:
            return terms
        return {self.data_.term_of[j]: at.searchsorted(terms[self.data_.term_of[j]]) for j in at}

    def _spread_out(self, values: np.ndarray, fill: float) -> np.ndarray:
        """Values for the fitted columns along the last axis, spread over all the usable ones."""
        if self.solution_.columns is None:
            return values
        whole = np.full((*values.shape[:-1], self.data_.p), fill)
        whole[..., self.solution_.columns] = values
        return whole

    def _check_data(self) -> None:
        check_is_fitted(self)
        self.data_.check_unchanged()

    def _warn_of_separation(self) -> None:
        link = self.solution_.link
        classes = link.fitted.rows.likelihood.classes
        if classes is None or not self.n_components_:
            return
        eta = link.eta(self.solution_.own_scores(self.data_.X))
        if len(eta) == 1:
            apart = eta[0, classes == 0].max() < eta[0, classes == 1].min()
        else:
            apart = (eta.argmax(axis=0) == classes).all()
        if apart:
            self._warn(
                "The predictors separate the outcomes completely. The estimates are finite because "
                "they are shrunk, but the data set no upper limit on the link's steepness."
            )
