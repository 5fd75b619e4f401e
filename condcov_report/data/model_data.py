"""The checked numbers that every estimator is fitted to."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..threads import on_first_use
from . import moments, redundancy
from .columns import check_finite
from .design import PREDICTING_ROLES, Positions, Roles, TableDesign

# The most predictors for which a p × p matrix is formed.
MAX_DENSE = 5000
# Up to this n p², the covariance, which most fits need, is the quickest check of the columns.
_SMALL_PRODUCTS = 2**21
# Of a column's size. A fit may be unpickled where BLAS rounds its means differently.
_ROUNDING = 1e-12
# Where new data has these roles, no row may lack them.
_PLACING_ROLES = (*PREDICTING_ROLES, "time")


@dataclass(frozen=True, eq=False, repr=False)
class ModelData:
    """Predictors, a response, and where they came from.

    Attributes
    ----------
    X : (n, p) C-ordered finite doubles.
    y : (n,) or (n, k) finite doubles; for a categorical response, positions in `levels`.
    columns, term_of : each column's name, and its term's. A factor is one term of several columns.
    roles : the columns that are no predictors, such as "index", each as it stood in the table.
    weights : (n,) positive numbers of repeats, or None.
    rows : the used rows' positions among the `n_given` of the table.
    missing : the count of missing values in each column that has any.
    left_out : why each column that is not in X was left out.
    notes : what a fit must warn of, such as rows that were dropped where a logarithm is undefined.
    all_columns, kept : the design's columns, left-out ones too, and the positions of X's in them.
    """

    X: np.ndarray
    y: np.ndarray
    response: str
    columns: list[str]
    term_of: list[str]
    design: TableDesign | Positions
    all_columns: list[str]
    kept: np.ndarray
    n_given: int
    used: np.ndarray | None = None  # `rows`, where they are not all of them
    levels: list[str] | None = None
    roles: Roles = field(default_factory=dict)
    weights: np.ndarray | None = None
    missing: dict[str, int] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    formula: str | None = None
    intercept: bool = True
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"ModelData({self.response!r} on {self.p} columns, {self.n} rows)"

    @property
    def n(self) -> int:
        return self.X.shape[0]

    @property
    def p(self) -> int:
        return self.X.shape[1]

    @property
    def rows(self) -> np.ndarray:
        return np.arange(self.n) if self.used is None else self.used

    @on_first_use
    def total_weight(self) -> float:
        """n, with each row counted as often as its weight says."""
        return self.n if self.weights is None else float(self.weights.sum())

    @on_first_use
    def terms(self) -> dict[str, np.ndarray]:
        """The positions of each term's columns."""
        positions: dict[str, list[int]] = {}
        for j, term in enumerate(self.term_of):
            positions.setdefault(term, []).append(j)
        return {term: np.array(columns) for term, columns in positions.items()}

    @property
    def _moment_weights(self) -> np.ndarray | None:
        """What each row counts for in `mean`, `covariance` and `sd`."""
        return self.weights

    @on_first_use
    def mean(self) -> np.ndarray:
        return moments.column_means(self.X, self._moment_weights)

    @on_first_use
    def covariance(self) -> np.ndarray:
        """Cov(X), with divisor n − 1."""
        check_dense(self.p)
        return moments.scatter(self.X, self.mean, self._moment_weights) / (self.total_weight - 1)

    @on_first_use
    def sd(self) -> np.ndarray:
        """Each column's standard deviation, with divisor n − 1."""
        squares = moments.squares(self.X, self.mean, self._moment_weights)
        return np.sqrt(squares / (self.total_weight - 1))

    def take(self, rows: np.ndarray | slice) -> ModelData:
        """These rows only, with all columns. `usable` leaves out those that no longer vary."""
        return replace(
            self,
            X=np.ascontiguousarray(self.X[rows]),
            y=self.y[rows],
            used=self.rows[rows],
            roles={role: at.iloc[rows].reset_index(drop=True) for role, at in self.roles.items()},
            weights=None if self.weights is None else self.weights[rows],
        )

    def without(self, reasons: dict[int, str]) -> ModelData:
        """The data less the columns at these positions, each left out for its reason."""
        if not reasons:
            return self
        stay = np.setdiff1d(np.arange(self.p), list(reasons))
        return replace(
            self,
            X=self.X.take(stay, axis=1),
            columns=[self.columns[j] for j in stay],
            term_of=[self.term_of[j] for j in stay],
            kept=self.kept[stay],
            left_out=self.left_out | {self.columns[j]: why for j, why in reasons.items()},
        )

    def usable(self, collinear: bool = True) -> ModelData:
        """The data less constant and duplicated columns, and collinear ones where n > p + 1."""
        n, p = self.X.shape
        quick = 0 < p < n and n * p * p <= _SMALL_PRODUCTS and collinear and self.weights is None
        if quick and redundancy.clearly_independent(self.mean, self.covariance):
            return self
        flat = redundancy.constant_columns(self.X).tolist()
        data = self.without(
            {j: "it is constant" for j in flat if self.intercept or not self.X[0, j]}
        )
        data = data.without(redundancy.duplicate_columns(data.X, data.columns))
        if not collinear or not 1 < data.p <= min(data.n - 2, MAX_DENSE):
            return data

        def scatter() -> np.ndarray:
            return data.covariance if data.intercept else moments.scatter(data.X, np.zeros(data.p))

        reasons = redundancy.collinear_columns(data.X, data.columns, scatter, data.intercept)
        return data.without(reasons)

    def encode(self, new: Any) -> tuple[np.ndarray, Roles]:
        """X's columns and the roles' for new data."""
        return self._kept(*self.design.encode(new))

    def encode_complete(self, new: Any) -> tuple[np.ndarray, Roles, np.ndarray]:
        """As `encode`, for the complete rows of new data, and those rows' positions.

        Only a model of a formula passes over incomplete rows, as its fit did. Others refuse them.
        """
        if self.formula is None or not isinstance(self.design, TableDesign):
            X, roles = self.encode(new)
            return X, roles, np.arange(len(X))
        variables = self.design.evaluate_new(new)
        rows = np.flatnonzero(~variables.incomplete(_PLACING_ROLES))
        complete = variables.take(rows)
        return *self._kept(self.design.code(complete)[0], complete.role_columns(), rows), rows

    def _kept(
        self, X: np.ndarray, roles: Roles, rows: np.ndarray | None = None
    ) -> tuple[np.ndarray, Roles]:
        if len(self.kept) < X.shape[1]:
            X = X.take(self.kept, axis=1)
        check_finite(X, self.columns, rows)
        check_roles({r: roles[r] for r in _PLACING_ROLES if r in roles}, rows)
        return X, roles

    def widen(self, values: np.ndarray, fill: float = 0.0, axis: int = -1) -> np.ndarray:
        """Values for X's columns along `axis`, spread over `all_columns`."""
        if self.p == len(self.all_columns):
            return values
        values = np.moveaxis(values, axis, -1)
        wide = np.full((*values.shape[:-1], len(self.all_columns)), fill)
        wide[..., self.kept] = values
        return np.moveaxis(wide, -1, axis)

    def check_unchanged(self) -> None:
        """A large X is not copied. Refuse to go on with one that was written to after the fit."""
        moved = np.abs(moments.column_means(self.X, self._moment_weights) - self.mean)
        size = np.abs(redundancy.probe(self.X, 256)).max(axis=0) + np.abs(self.mean)
        if (moved > _ROUNDING * size).any():
            raise InputError("X was changed in place after the fit. Fit again, or fit on a copy.")


def check_dense(p: int) -> None:
    """Refuse a p × p matrix that is too large, before allocating it."""
    if p > MAX_DENSE:
        raise InputError(
            f"There are {p} predictors, and a full p × p result is limited to {MAX_DENSE}. Use "
            "SparseSIR for directions, or ConditionalCovariance(regularization='band') if the "
            "columns have a meaningful order."
        )


def check_roles(roles: Roles, rows: np.ndarray | None = None) -> None:
    """Refuse missing and infinite values in the columns that are no predictors."""
    for column in roles.values():
        values = column.to_numpy(float, na_value=np.nan) if column.dtype.kind == "f" else None
        if values is None:
            values = np.where(pd.isna(column), np.nan, 0.0)
        check_finite(values, [str(column.name)], rows)
