import numpy as np
from matplotlib.figure import Figure

from condcov_report.plotting.bands import _fit_to_most_rows


def test_one_far_value_of_the_index_does_not_flatten_a_curve():
    rng = np.random.default_rng(0)
    at, rows = np.linspace(0, 5, 51), np.append(rng.uniform(size=500), 5.0)
    reach = 0.1 + np.maximum(at - 1, 0) * 10
    ax = Figure().subplots()
    _fit_to_most_rows(ax, at, rows, 0.2 * at, 0.2 * at - reach, 0.2 * at + reach, True)
    low, high = ax.get_ylim()
    assert -0.5 < low < -0.1 and 1 < high < 1.5
