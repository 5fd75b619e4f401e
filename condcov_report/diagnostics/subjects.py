"""The column of a table that identifies subjects: it repeats, and residuals agree within it."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from ..data import ModelData
from ..data.columns import is_date
from ..engine.variances.correlation import exchangeable
from .residuals import cosines, flexible_residuals, numeric_response, unexplained

LEAST_SUBJECTS = 20  # Fewer groups are more likely a factor, and make poor clusters.
_LEVEL = 1e-4  # For all the candidates together.
_LEAST_CORRELATION = 0.1  # What a model merely fails to fit leaves about half as much.
_NAMED_RULE = 0.05, 0.01  # The same two for a column named like an id, which it likely is.
_LEAST_REPEATED = 0.5  # The share of the rows whose value recurs.
_MOST_MISSING = 0.05  # Clustering on a column drops the rows that lack it.
_MOST_ROWS = 20_000  # Enough to see a correlation far below the least that counts.
# Whole numbers are labels if they count up, or if each holds about as many rows as the next.
_LEAST_DENSITY, _MOST_IMBALANCE = 0.5, 0.5
_MOST_BENDS = 12  # Cosines that take out a smooth effect, so that age is not taken for an id.
_YEARS = 1800, 2100
_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|nr|no|code)$|^(id|subj|patient|person))|[a-z](ID|Id)$")


class Subject(NamedTuple):
    column: str
    n_subjects: int
    correlation: float  # of two residuals of one subject
    p_value: float
    gain: float  # in twice the log likelihood, from a random level for each subject

    def describe(self) -> str:
        return (
            f"{self.column!r} identifies {self.n_subjects:,} subjects, and the residuals of one "
            f"subject's rows agree (correlation {self.correlation:.2f})."
        )


def find_subject(
    table: pd.DataFrame, data: ModelData, exclude: Collection[str] = ()
) -> Subject | None:
    """The column within which residuals agree most, if they clearly do in any.

    `data` was prepared from `table`, and may hold the column as a predictor. The response, the
    index, the time and the columns in `exclude` are never subjects.
    """
    taken = {str(at.name) for role, at in data.roles.items() if not role.startswith("absorb")}
    skipped = {data.response, *taken, *exclude}
    names = [name for name in table.columns if str(name) not in skipped]
    return best_subject({str(name): table[name].iloc[data.rows] for name in names}, data)


def best_subject(columns: dict[str, pd.Series], data: ModelData) -> Subject | None:
    """As `find_subject`, among columns that have a value for each of the data's rows."""
    candidates = dict(_candidates(columns))
    if not candidates:
        return None
    # A subject's own dummies would leave no agreement to be seen.
    dummies = [at for at in data.terms.values() if len(at) >= LEAST_SUBJECTS - 1]
    used = np.setdiff1d(np.arange(data.p), np.concatenate([[], *dummies]))
    given = [data.roles[role] for role in ("index", "offset") if role in data.roles]
    extra = [column.to_numpy(float) for column in given if column.dtype.kind in "iuf"]
    y = numeric_response(data)

    def residuals_at(rows: np.ndarray) -> np.ndarray:
        X = np.column_stack([data.X[np.ix_(rows, used)], *(values[rows] for values in extra)])
        return flexible_residuals(X, y[rows])

    of_all = cache(lambda: residuals_at(np.arange(data.n)))
    found = []
    for name, codes in candidates.items():
        # Of many rows, every so-manieth subject is looked at.
        step = max(1, min(data.n // _MOST_ROWS, (codes.max() + 1) // (2 * LEAST_SUBJECTS)))
        rows = np.flatnonzero((codes >= 0) & (codes % step == 0))
        rows = rows[:: max(1, len(rows) // (2 * _MOST_ROWS))]
        residuals = of_all()[rows] if data.n < 2 * _MOST_ROWS else residuals_at(rows)
        named = bool(_ID_NAME.search(name))
        ordered = columns[name].dtype.kind in "iuf" and not named
        correlation, p_value, gain = _agreement(residuals, codes[rows], ordered)
        least, level = _NAMED_RULE if named else (_LEAST_CORRELATION, _LEVEL)
        if correlation >= least and p_value * len(candidates) < level:
            found.append(Subject(name, int(codes.max()) + 1, correlation, p_value, gain))
    return max(found, key=lambda one: one.gain, default=None)


def _candidates(columns: dict[str, pd.Series]) -> Iterator[tuple[str, np.ndarray]]:
    """The columns that could be labels of subjects, each with its rows' codes (−1 if missing)."""
    for name, column in columns.items():
        numeric = column.dtype.kind in "iuf"
        if is_date(column) or (numeric and (column.iloc[:1000].dropna() % 1).any()):
            continue
        codes, values = pd.factorize(column if numeric else column.astype("string"), sort=True)
        sizes = np.bincount(codes[codes >= 0])
        if len(sizes) < LEAST_SUBJECTS or sizes.sum() < (1 - _MOST_MISSING) * len(codes):
            continue
        if sizes[sizes > 1].sum() < _LEAST_REPEATED * len(codes) or 2 * sizes.max() > len(codes):
            continue
        if not numeric or _ID_NAME.search(name) or _like_labels(np.asarray(values, float), sizes):
            yield name, codes


def _like_labels(values: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether sorted numbers are more like labels than like years or a measurement."""
    if (values % 1).any() or _YEARS[0] <= values[0] < values[-1] <= _YEARS[1]:
        return False
    counts_up = len(values) >= _LEAST_DENSITY * (values[-1] - values[0] + 1)
    return bool(counts_up or sizes.std() <= _MOST_IMBALANCE * sizes.mean())


def _agreement(
    residuals: np.ndarray, codes: np.ndarray, ordered: bool
) -> tuple[float, float, float]:
    """The residuals' correlation within the codes, its F test, and the gain in likelihood.

    A number's bent effect also makes the residuals at one value agree. But it makes those at
    neighbouring values agree too, so a smooth curve in `ordered` codes is taken out first.
    """
    codes = np.unique(codes, return_inverse=True)[1]
    n, count = len(codes), int(codes.max()) + 1
    bends = min(_MOST_BENDS, count // 3) if ordered else 0
    plain = residuals - residuals.mean()
    left = unexplained(plain, cosines(codes.astype(float), bends)) if bends else plain
    between = np.sum(np.bincount(codes, left) ** 2 / np.bincount(codes))
    if n <= count or count < 2 or not left.any():
        return 0.0, 1.0, 0.0
    within = max(left @ left - between, 1e-12 * between) / (n - count)
    p_value = fdtrc(count - 1 - bends, n - count, between / (count - 1 - bends) / within)
    gain = n * np.log(plain @ plain) - exchangeable(plain, codes).deviance(plain)
    return exchangeable(left, codes).rho, float(p_value), float(gain)
