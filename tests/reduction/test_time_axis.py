import numpy as np
import pandas as pd
import pytest

from condcov_report import InputError
from condcov_report.engine.variances.axis import time_axis

MONTHS = pd.date_range("2019-01-01", periods=40, freq="MS")
DAYS = pd.date_range("2021-03-01", periods=40)
REGULAR = {
    "numbers": 1990 + np.arange(40) / 12,
    "rounded": (1990 + np.arange(40) / 12).round(2),
    "months": MONTHS,
    "month ends": pd.date_range("2019-01-31", periods=40, freq="ME"),
    "years": pd.date_range("1950-01-01", periods=40, freq="YS"),
    "periods": pd.period_range("2000Q1", periods=40, freq="Q"),
    "quarters as text": [f"{2000 + k // 4} Q{k % 4 + 1}" for k in range(40)],
    "working days": pd.bdate_range("2021-03-01", periods=40),
    "working days in Tokyo": pd.bdate_range("2021-03-01", periods=40, tz="Asia/Tokyo"),
    "days over a clock change": pd.date_range("2021-03-01 12:00", periods=40, tz="Europe/Paris"),
    "hours over a clock change": pd.date_range(
        "2021-03-27", periods=40, freq="h", tz="Europe/Paris"
    ),
    "milliseconds": pd.date_range("2021-03-27", periods=40, freq="ms"),
    "ISO months": MONTHS.strftime("%Y-%m"),
    "day first": MONTHS.strftime("%d/%m/%Y"),
    "month first": MONTHS.strftime("%m/%d/%Y"),
    "days, day first": DAYS.strftime("%d.%m.%Y"),
    "named months": MONTHS.strftime("%b %Y"),
    "a factor": pd.Categorical(MONTHS.strftime("%b %Y")),
    "packed months": MONTHS.strftime("%Y%m").astype(int),
    "packed days": DAYS.strftime("%Y%m%d").astype(int),
    "dates": DAYS.date,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", REGULAR)
def test_steps_follow_the_calendar_and_show_gaps(kind):
    kept = np.random.default_rng(0).permutation(np.delete(np.arange(40), [7, 20, 21]))
    column = pd.Series(REGULAR[kind], name="when").iloc[kept].reset_index(drop=True)
    np.testing.assert_array_equal(time_axis(column).steps, kept)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.random.default_rng(0).random(50), "not evenly spaced"),
        (["2020-01-01", "2020-01-02", "soon"], "Cannot read 'soon' in 'when'"),
        (["red", "green"], "Cannot read 'red'"),
    ],
)
def test_what_is_no_regular_time_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        time_axis(pd.Series(values, name="when"))


@pytest.mark.parametrize(
    ("frequency", "season"),
    [("h", 24), ("D", 7), ("B", 5), ("W", 52), ("MS", 12), ("QS", 4), ("YS", 0), ("3D", 0)],
)
def test_the_calendar_gives_the_season(frequency, season):
    dates = pd.Series(pd.date_range("1990-01-01", periods=40, freq=frequency))
    assert time_axis(dates).season == season


def test_fractions_of_years_have_a_season_and_counts_have_none():
    assert time_axis(pd.Series((1969 + np.arange(40) / 12).round(3))).season == 12
    assert time_axis(pd.Series(np.arange(40))).season == 0
