"""Checks of what a fit took to be independent.

Rows may have similar predictors to their neighbours and still be independent given those. So it is
residuals that are looked at, and of a fit flexible enough to leave little misfit.
"""

from collections.abc import Iterator
from itertools import compress

import numpy as np
import pandas as pd
from scipy import fft
from scipy.special import ndtr

from ..data import ModelData
from ..engine.variances import Clustered, LongRun, Variance, serial_correlation
from ..engine.variances.cosines import Cosines
from ..formatting import fixed
from .checks import CAUTION, COLUMNS_CHECKED, FEW_ROWS, OK, SKIPPED, Check
from .residuals import flexible_residuals, numeric_response
from .subjects import LEAST_SUBJECTS, best_subject

NAME = "serial dependence"

_LEVEL = 0.001  # Strict, because a false alarm casts doubt on every interval.
_CORRELATION = 0.2  # Between neighbours. It makes the variance of a mean 1.5 times as large.
# A weaker one matters if it reaches far, as in large clusters, and so inflates a mean's variance.
_FAR_CORRELATION, _FAR_INFLATION = 0.1, 4.0
_LONGEST_BLOCK = 60  # Rows of one subject in a balanced panel: five years of months.
_BREAK = 0.25  # Across the ends of clusters, less than this share of the correlation is left.
_FEW_CLUSTERS = 15  # The fewest with which the trials have measured the intervals.
_UNIT_ROOT = 14.1  # Dickey and Fuller's 5% point of n(1 − ρ), for a series with a mean.

_CLUSTERS = "If they are rows of one subject or group, set 'cluster' to its column."
_EITHER = "If they form a time series, {}; if they are rows of one subject or group, set 'cluster'."


def independence(
    data: ModelData,
    variance: Variance,
    residuals: np.ndarray | None = None,
    scores: np.ndarray | None = None,
) -> Iterator[Check]:
    """The checks that suit a variance, given a fit's residuals or its directions' scores."""
    if isinstance(variance, Clustered):
        yield few_clusters(variance)
    elif isinstance(variance, LongRun):
        if residuals is not None:
            series = np.bincount(variance.steps, residuals) / np.bincount(variance.steps)
            yield stationarity(series[:, None], ["the residuals"])
    else:
        yield dependence(data, residuals, scores)
    if variance.sampling_weights is not None:
        yield uneven_weights(variance)


def dependence(data: ModelData, own: np.ndarray | None, scores: np.ndarray | None) -> Check:
    """For rows taken as independent. The value is the factor that a mean's variance lacks.

    `own` holds a regression's own residuals. Inverse regression has none, and no option `time`.
    """
    if data.n < FEW_ROWS:
        return Check(NAME, SKIPPED, np.nan, "There are too few rows to see any dependence.")
    named = zip(data.columns, data.X.T[:COLUMNS_CHECKED], strict=False)
    whole = {name: pd.Series(x) for name, x in named if not (x[:50] % 1).any()}
    if "absorb:0" not in data.roles and (subject := best_subject(whole, data)):
        inflation = 1 + (data.n / subject.n_subjects - 1) * subject.correlation
        action = f"Give cluster={subject.column!r}, and leave that column out of the predictors."
        return Check(NAME, CAUTION, inflation, subject.describe(), action)
    if _sorted_by_response(data):
        text = f"The rows are sorted by {data.response!r}, so their order cannot show dependence."
        return Check(NAME, SKIPPED, np.nan, text)
    given = [data.roles[role] for role in ("index", "offset") if role in data.roles]
    numeric = [column.to_numpy(float) for column in given if column.dtype.kind in "iuf"]
    if numeric:
        scores = np.column_stack(numeric if scores is None else [scores, *numeric])
    residuals = flexible_residuals(data.X, numeric_response(data) if own is None else own, scores)
    if not residuals.any():
        return Check(NAME, SKIPPED, np.nan, "The fit is exact, so no error can be dependent.")
    return _along_rows(residuals, data.X, takes_time=own is not None)


def _along_rows(residuals: np.ndarray, X: np.ndarray, takes_time: bool) -> Check:
    near, (lag, far) = serial_correlation(residuals), _strongest_lag(residuals)
    if far > max(_CORRELATION, near.rho + _FAR_CORRELATION):
        text = (
            f"The residuals of rows {lag:,} apart agree (correlation {far:.2f}), as those of "
            f"{f'a panel of about {lag:,} subjects' if lag >= LEAST_SUBJECTS else 'a small panel'} "
            "do when it is sorted by time, so standard errors may be too small."
        )
        season = " If that distance is a season, treat the rows as a time series."
        return Check(NAME, CAUTION, 1 + far, text, _CLUSTERS + season * (lag <= 366))
    slow = float(np.mean(Cosines(len(residuals)).project(residuals) ** 2) / residuals.var())
    inflation = max(slow, (1 + near.rho) / (1 - near.rho))
    large = near.rho > (_FAR_CORRELATION if slow > _FAR_INFLATION else _CORRELATION)
    if near.p_value > _LEVEL or not large:
        text = "In the order given, the rows' residuals show no dependence strong enough to matter."
        return Check(NAME, OK, inflation, text)
    text = f"The residuals of neighbouring rows agree (correlation {near.rho:.2f})"
    runs = _in_runs(residuals, X, near.rho)
    text += " within runs of rows, and not between them" * runs
    text += ". Unless the rows were only sorted, standard errors may be too small."
    remedy = "set 'time' to its column" if takes_time else "use TimeSeriesSIR"
    return Check(NAME, CAUTION, inflation, text, _CLUSTERS if runs else _EITHER.format(remedy))


def _strongest_lag(residuals: np.ndarray) -> tuple[int, float]:
    """The lag from 2 up with the clearest autocorrelation, and that; zero if none is clear."""
    n = len(residuals)
    length = fft.next_fast_len(n + n // 2 + 1, real=True)
    spectra = np.abs(fft.rfft([residuals, residuals**2], length)) ** 2
    products, squares = fft.irfft(spectra, length)[:, 2 : n // 2 + 1]
    z = products / np.sqrt(squares.clip(min=1e-12 * np.sum(residuals**4)))
    best = int(z.argmax())
    if ndtr(-z[best]) * len(z) > _LEVEL:
        return 0, 0.0
    return best + 2, min(float(products[best] / (n - best - 2) / residuals.var()), 1.0)


def _in_runs(residuals: np.ndarray, X: np.ndarray, rho: float) -> bool:
    """Whether the correlation stops at regular distances, or where some predictor changes."""
    n, before, after = len(residuals), residuals[:-1], residuals[1:]
    sizes = [size for size in range(2, _LONGEST_BLOCK + 1) if n % size == 0]
    ends = [np.arange(size - 1, n - 1, size) for size in sizes]
    changes = [np.flatnonzero(np.diff(x)) for x in X.T[:COLUMNS_CHECKED]]
    steps = (after - before) ** 2
    for at in ends + [at for at in changes if 2 * len(at) <= n]:
        if len(at) < LEAST_SUBJECTS // 2:
            continue
        within = (steps.sum() - steps[at].sum()) / (len(steps) - len(at))
        across = 1 - steps[at].mean() / (2 * residuals.var())
        clear = np.log(steps[at].mean() / max(within, 1e-300) + 1e-300) > 3 * np.sqrt(2 / len(at))
        if clear and across < _BREAK * rho + 1 / np.sqrt(len(at)):
            return True
    return False


def _sorted_by_response(data: ModelData) -> bool:
    y = data.y.reshape(data.n, -1)[:, 0]
    steps = np.diff(y)
    # Groups may stand together in any order.
    together = data.levels is not None and np.count_nonzero(steps) < len(data.levels)
    return bool(together or (steps >= 0).all() or (steps <= 0).all())


def few_clusters(variance: Clustered) -> Check:
    """The value is the number of equally large clusters that would be worth as much."""
    sizes = np.bincount(variance.codes, variance.weights)
    effective = float(sizes.sum() ** 2 / (sizes @ sizes))
    text = f"There are {variance.n_units:,} clusters"
    if effective < 0.9 * variance.n_units:
        text += f", whose unequal sizes make them worth about {effective:,.0f}"
    if round(effective) >= _FEW_CLUSTERS:
        text += ", and standard errors allow for any dependence within them."
        return Check("clusters", OK, effective, text)
    text += ". With so few, the standard errors are themselves rough, and tests have little power."
    return Check("clusters", CAUTION, effective, text, "Treat borderline findings as open.")


def uneven_weights(variance: Variance) -> Check:
    """The value is Kish's effective number of rows."""
    size = variance.effective_size
    text = f"With their sampling weights, the {variance.size:,.0f} rows are worth about {size:,.0f}"
    if size >= min(FEW_ROWS, variance.size / 2):
        return Check("weights", OK, size, f"{text}.")
    text += ", so a few of them decide the result."
    return Check("weights", CAUTION, size, text, "Check the largest weights, or trim them.")


def series_stationarity(series: ModelData) -> Check:
    """`stationarity` of a series' response and predictors."""
    numeric = series.levels is None
    values = np.column_stack([series.y, series.X]) if numeric else series.X
    return stationarity(values, list(map(repr, [series.response] * numeric + series.columns)))


def stationarity(values: np.ndarray, names: list[str]) -> Check:
    """For a fit that allows for dependence. The value is the largest autocorrelation at lag 1."""
    text = "Standard errors and tests allow for dependence"
    # A dummy that switches once, as for a new law, is no random walk.
    graded = ((values != values.min(axis=0)) & (values != values.max(axis=0))).any(axis=0)
    if not graded.any():
        return Check(NAME, OK, np.nan, f"{text}.")
    names, values = list(compress(names, graded)), (values - values.mean(axis=0))[:, graded]
    rho = np.sum(values[1:] * values[:-1], axis=0) / np.sum(values[:-1] ** 2, axis=0)
    j = int(rho.argmax())
    if len(values) * (1 - rho[j]) < _UNIT_ROOT:
        text = (
            f"A trend or a random walk cannot be ruled out for {names[j]} (autocorrelation "
            f"{rho[j]:.3f}), and under those, intervals and tests fail."
        )
        return Check(NAME, CAUTION, float(rho[j]), text, "Model the series' changes instead.")
    highest = "the highest" if len(names) > 1 else "the"
    text += f", and nothing drifts: {highest} autocorrelation is {fixed(rho[j], 2)} for {names[j]}."
    return Check(NAME, OK, float(rho[j]), text)
