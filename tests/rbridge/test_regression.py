"""The comparisons with glm, sandwich and survey can fail. R's answers are recorded ones."""

from dataclasses import replace

import pytest

from condcov_report.rbridge import regression
from condcov_report.rbridge.comparison import run_comparisons
from validation import recorded


@pytest.mark.parametrize(("field", "wrong"), [("values", 0), ("errors", 1)])
def test_a_millionth_of_difference_is_seen(field, wrong):
    _, model = next(regression.cases(recorded.seeded()))
    selected = model.solution_.selected
    curves = replace(selected.curves, **{field: getattr(selected.curves, field) * (1 + 1e-6)})
    model.solution_ = replace(model.solution_, selected=replace(selected, curves=curves))
    comparisons = [("fit", one) for one in regression.comparisons(model)]
    verdicts = run_comparisons(comparisons, recorded.RecordedR()).table["verdict"].tolist()
    assert verdicts.pop(wrong) == "differs"
    assert verdicts == ["agrees"]
