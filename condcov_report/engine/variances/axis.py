"""A time column as whole steps, so that a lag is a lag in time and never joins across a gap."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ...data.columns import is_date, read_values
from ...errors import InputError

_SLACK = 0.25  # Of a step. Months differ in length, and clocks change.
_WEEK_IS_SEEN = 20  # With this many daily rows and none at a weekend, weekends are no gaps.
_FIRST_LOOK = 1000  # Rows among which most columns already show a tie, which saves a sort.
_LEAST_REGULAR = 0.7  # The share of single steps. Working days with holidays have about 0.78.
_SEASONS = (4, 5, 7, 12, 24, 48, 52)

# Times as numbers, and the lengths of the calendar's cycles in the same unit.
_Reading = tuple[np.ndarray, tuple[float, ...]]


class TimeAxis(NamedTuple):
    steps: np.ndarray  # each row's time in whole steps from the first; equal times get equal steps
    season: int  # the steps in the calendar's next longer cycle, such as 12 for months; or 0


def time_axis(column: pd.Series) -> TimeAxis:
    readings = [axis for reading in _readings(column) if (axis := _in_steps(*reading))]
    if not readings:
        raise InputError(
            f"The times in {column.name!r} are not evenly spaced, so a lag has no one length. "
            "Aggregate the rows to a regular grid; or sort them and leave time out, which counts "
            "each row as one step."
        )
    # "01/02/2020" may be a day or a month after "01/01/2020": the fewest gaps decide.
    return min(readings, key=lambda axis: np.count_nonzero(np.diff(np.sort(axis.steps)) > 1))


def time_values(column: pd.Series) -> np.ndarray:
    """Numbers in the order of the times: whole steps, where the times lie on a regular grid."""
    try:
        return time_axis(column).steps.astype(float)
    except InputError:
        return _readings(column)[0][0]


def is_evenly_spaced(values: np.ndarray) -> bool:
    """Whether numbers are distinct and lie on a grid with few gaps, as the times of a series do."""
    if len(values) < 3 or len(np.unique(values[:_FIRST_LOOK])) < len(values[:_FIRST_LOOK]):
        return False
    ordered = np.sort(values)
    apart = np.subtract(ordered[1:], ordered[:-1], out=ordered[:-1])
    step = np.median(apart, overwrite_input=True)
    if not apart.min() > (1 - _SLACK) * step:
        return False
    return bool(np.mean(apart < (1 + _SLACK) * step) >= _LEAST_REGULAR)


def later_steps(fitted: pd.Series, new: pd.Series) -> np.ndarray:
    """New rows' times in the steps of a fit's: a few rows alone do not show the step's length."""
    both = (
        [fitted, new]
        if fitted.dtype.kind == new.dtype.kind
        else [fitted.astype(str), new.astype(str)]
    )
    return time_axis(pd.concat(both, ignore_index=True)).steps[len(fitted) :]


def _readings(column: pd.Series) -> list[_Reading]:
    """Each way to read the column as numbers."""
    name = str(column.name)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if is_date(column):
        return [_days(column, name)]
    values = read_values(column, name)
    if isinstance(values, np.ndarray):
        years = values, (1.0,)  # As R's time() gives them: 1969.083 is a February.
        packed = {6: "%Y%m", 8: "%Y%m%d"}.get(len(f"{values[0]:.0f}"))
        if not packed or (values % 1).any():
            return [years]
        dates = pd.to_datetime(
            pd.Series(values.astype(int)).astype(str), format=packed, errors="coerce"
        )
        return [years] if dates.isna().any() else [years, _days(dates, name)]
    text = column.astype(str).str.strip()
    if text.str.fullmatch(r"\d{4}[ -]?Q[1-4]").all():
        return [(4 * text.str[:4].to_numpy(float) + text.str[-1].to_numpy(float), (4.0,))]
    tried = []
    for layout in _layouts(text.iloc[0]):
        tried.append(pd.to_datetime(text, format=layout, errors="coerce", utc=True))
        if layout == "ISO8601" and tried[-1].notna().all():
            break
    read = [_days(dates, name) for dates in tried if dates.notna().all()]
    if not read:
        nearest = min(tried, key=lambda dates: dates.isna().sum())
        raise InputError(
            f"Cannot read {text[nearest.isna()].iloc[0]!r} in {name!r} as a time. Write dates "
            "like 2021-03-31, or give numbers."
        )
    return read


def _layouts(first: str) -> list[str]:
    """The date formats that a column beginning with this text may have."""
    # Guessing from a day above 12 would settle the order of day and month, with a warning.
    orders = [f"%{a}{s}%{b}{s}%{y}" for s in "/.-" for a, b in ("md", "dm") for y in "Yy"]
    known = [day + hour for day in orders for hour in ("", " %H:%M", " %H:%M:%S")]
    known += ["%b %Y", "%B %Y", "%b-%y", "%m/%Y", "%YM%m", "%d-%b-%y"]
    fitting = [f for f in known if pd.notna(pd.to_datetime(first, format=f, errors="coerce"))]
    return ["ISO8601", *(fitting or filter(None, [guess_datetime_format(first)]))]


def _days(dates: pd.Series, name: str) -> _Reading:
    """Days, or working days for a daily series that rests at weekends."""
    if isinstance(dates.dtype, pd.DatetimeTZDtype) and not (dates - dates.dt.normalize()).any():
        dates = dates.dt.tz_localize(None)  # Local midnight may be the day before in UTC.
    days = np.asarray(read_values(dates, name))
    whole = np.floor(days).astype(np.int64).astype("datetime64[D]")
    apart = np.diff(np.unique(days))
    daily = len(apart) >= _WEEK_IS_SEEN and abs(np.median(apart) - 1) < _SLACK
    if daily and apart.min() > 1 - _SLACK and np.is_busday(whole).all():
        return np.busday_count(whole.min(), whole).astype(float), (5.0,)
    return days, (1.0, 7.0, 365.25)


def _in_steps(times: np.ndarray, cycles: tuple[float, ...]) -> TimeAxis | None:
    distinct, at = np.unique(times, return_inverse=True)
    apart = np.diff(distinct)
    if not len(apart):
        return TimeAxis(at, 0)
    # The lower quartile is still one step when most neighbours have a gap between them.
    step = np.quantile(apart, 0.25, method="lower")
    step = apart[np.abs(apart / step - 1) < 0.5].mean()
    jumps = np.rint(apart / step)
    # Over a long gap the step's own error adds up, and the exact count no longer matters.
    if jumps.min() < 1 or (np.abs(apart / step - jumps) > np.maximum(_SLACK, jumps / 20)).any():
        return None
    seasons = (s for cycle in cycles for s in _SEASONS if abs(s * step / cycle - 1) < 0.02)
    return TimeAxis(np.append(0, jumps.cumsum()).astype(np.int64)[at], next(seasons, 0))
