"""The tool that halves and doubles tuning constants."""

import numpy as np

from condcov_report.multi_index import sample, scoring, shapes
from validation.constants import source
from validation.constants.compare import Baseline, Run


def test_a_constant_is_changed_wherever_it_was_imported_and_then_restored():
    (constant,), old = (
        source.named(["multi_index.scoring:LEAST_SPARE_ROWS"]),
        sample.LEAST_SPARE_ROWS,
    )
    with constant.set_to(7):
        assert sample.LEAST_SPARE_ROWS == scoring.LEAST_SPARE_ROWS == 7
    assert sample.LEAST_SPARE_ROWS == scoring.LEAST_SPARE_ROWS == old


def test_a_share_stays_a_share_and_a_count_a_count():
    assert source.times((3, 0.75, 0.2), 2) == (6, 0.875, 0.4)
    assert source.times(np.array([4, 10]), 0.5).tolist() == [2, 5]


def test_a_constant_that_matters_is_told_from_one_that_is_not_read():
    def measure():
        return {"error": shapes.knot_count(1, 1, spread=False)}

    baseline = Baseline([Run("toy", measure)] * 3)
    used, unused = source.named(["multi_index.shapes:_KNOTS,_FULL"])
    halved, doubled = baseline.effects(used)
    assert halved.startswith("toy error -69.3±0.0%") and doubled.startswith("toy error +69.3±0.0%")
    assert baseline.effects(unused) == ["no run reads it"] * 2
