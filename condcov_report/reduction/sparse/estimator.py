"""`SparseSIR`: directions of few predictors, also where they outnumber the rows."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ...base import Number, TakesWeights, check_option, declares_options
from ...base.options import POSITIVE
from ...data import ModelData
from ...errors import InputError
from ...replicate import generator
from ..base import Reduction
from ..directions import Eigenpairs, fix_signs
from .scoring import FOLDS, PERMUTATIONS, sparse_directions

_LISTED_FREQUENCY = 0.2  # A term that was passed over is listed if half-samples chose it so often.


@declares_options
class SparseSIR(Reduction, TakesWeights):
    """Inverse regression that selects its predictors, by a group elastic net and a ridge refit.

    Parameters
    ----------
    n_components : "auto" or a whole number
        "auto" adds directions while a permutation test rejects: at level `alpha` for the first,
        and at a fifth of it for each later one, whose test follows a selection.
    alpha : the level of that test.
    penalty : "cv" or a number
        The lasso part, on the scale of a correlation. A larger one selects fewer terms.
    ridge : "cv" or a number
        The ridge part. A larger one keeps correlated predictors together.
    random_state : seeds the permutations and the half-samples. The folds need no seed.

    Attributes
    ----------
    Those of `Reduction`. The directions stand in the order found, and their scores are
    uncorrelated. They have no standard errors, as the usual ones ignore the selection.

    eigenvalues_ : (d,) for each direction, the share of its variance that the response explains,
        cross-validated.
    support_ : (p,) True for the columns in any direction. A factor's are all in or all out.
    selection_frequency_ : (p,) the share of half-samples in which each column is selected again.
    penalty_, ridge_ : (d,) the penalties of each direction.
    """

    n_components: str | int = "auto"
    alpha: float = 0.05
    penalty: str | float = "cv"
    ridge: str | float = "cv"
    random_state: int | None = 0

    _stability = True

    def selection(self) -> pd.DataFrame:
        """The selected terms, weightiest first, and then those that half-samples often select.

        `weight` is the length of a term's standardised loadings times the root of the direction's
        eigenvalue, in the direction where that is largest.
        """
        check_is_fitted(self)
        data = self.data_
        squares = pd.DataFrame(self.spectrum_.loadings(self.n_components_)[1].T ** 2)
        by_term = squares.groupby(np.array(data.term_of), sort=False).sum()
        frequency = pd.Series(self.selection_frequency_[data.kept])
        weight = np.sqrt((by_term.to_numpy() * self.eigenvalues_).max(axis=1, initial=0.0))
        table = pd.DataFrame(
            {
                "term": by_term.index,
                "selected": by_term.to_numpy().any(axis=1),
                "weight": weight,
                "frequency": frequency.groupby(np.array(data.term_of), sort=False).max().to_numpy(),
            }
        )
        table = table[table["selected"] | (table["frequency"] >= _LISTED_FREQUENCY)]
        return table.sort_values(
            ["selected", "weight", "frequency"], ascending=False, ignore_index=True
        )

    def path(self) -> pd.DataFrame:
        """Each penalty tried at the chosen ridge, and what it explains in held-out rows."""
        check_is_fitted(self)
        rows = [
            (j, penalty, ridge, int(size), explained, penalty == fit.penalty)
            for j, fit in enumerate(self._fits, 1)
            for penalty, ridge, size, explained in fit.path
        ]
        names = ["direction", "penalty", "ridge", "n_selected", "explained", "chosen"]
        return pd.DataFrame(rows, columns=names)

    def tidy(self, conf_level: float = 0.95, standardized: bool = False) -> pd.DataFrame:
        """One row for each loading that is not zero, raw unless `standardized`."""
        table = super().tidy(conf_level, standardized)
        return table[table["estimate"] != 0].reset_index(drop=True)

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | {"selection": self.selection(), "path": self.path()}

    def _summary_tables(self) -> dict[str, pd.DataFrame]:
        tables = super()._summary_tables()
        shown = {name: table for name, table in tables.items() if name != "path"}
        return {name: table.dropna(axis="columns", how="all") for name, table in shown.items()}

    def check_options(self) -> None:
        self._check_components()
        check_option("penalty", self.penalty, "cv", POSITIVE)
        check_option("ridge", self.ridge, "cv", Number())
        check_option("random_state", self.random_state, None, Number(whole=True))

    def _check_width(self, term_of: list[str]) -> None:
        """Any number will do: no p × p matrix is formed."""

    def _fit(self, data: ModelData) -> None:
        self._require_size(data, 2 * FOLDS if data.weights is None else 3)
        if data.total_weight < 2 * FOLDS:
            raise InputError(
                f"The weights sum to {data.total_weight:g}, and count as that many rows; "
                f"{2 * FOLDS} are needed. Scale them to sum to the sample's size."
            )
        automatic = self.n_components == "auto"
        if automatic and self.alpha < 5 / (PERMUTATIONS + 1):
            raise InputError(
                f"alpha={self.alpha} is too small: with {PERMUTATIONS} permutations, no second "
                f"direction could pass. Use at least {5 / (PERMUTATIONS + 1)}, or set n_components."
            )
        found = sparse_directions(
            data.X,
            data.y,
            list(data.terms.values()),
            generator(self.random_state),
            weights=data.weights,
            categorical=data.levels is not None,
            n_components=None if automatic else int(self.n_components),
            alpha=self.alpha,
            penalty=None if self.penalty == "cv" else float(self.penalty),
            ridge=None if self.ridge == "cv" else float(self.ridge),
            stability=self._stability,
        )
        d, fits = len(found.fits), found.fits
        if found.emptied and self.penalty != "cv":
            text = f"penalty={self.penalty} selects nothing for direction {d + 1}. Lower it."
            if not automatic:
                raise InputError(text)
            self._warn(text)
        if not all(fit.converged for fit in fits):
            self._warn(
                "The elastic net did not converge. Set ridge to 0.1 or more.", ConvergenceWarning
            )
        vectors = fix_signs(found.directions.T, data.sd)
        values = np.clip([fit.explained for fit in fits], 0.0, 1.0)
        statistic, p_value = found.tests.T
        test = {"dimension": np.arange(len(p_value)), "statistic": statistic}
        test |= {"df": np.full(len(p_value), np.nan), "p_value": p_value}
        self._set_directions(Eigenpairs(values, vectors, data.sd), test, d, chosen=d)
        self._fits = fits
        self.support_ = self.components_.any(axis=0)
        self.selection_frequency_ = data.widen(found.frequency)
        self.penalty_ = np.array([fit.penalty for fit in fits])
        self.ridge_ = np.array([fit.ridge for fit in fits])

    def _facts(self) -> dict[str, Any]:
        return {"n_selected": int(self.support_.sum())}


class ColumnSelector(SparseSIR):
    """The selection alone, without the half-samples that take most of a small fit's time."""

    _stability = False
