"""Which estimators the default analysis picked, and why."""

from collections.abc import Iterator
from typing import Any

from ..document import GRAVE, Block, Bullets, Finding, Section
from ..wording import name, with_names


def build(result: Any) -> Iterator[Section]:
    reasons = dict.fromkeys(
        f"{name(kind)}: {with_names(reason)}." for _, kind, reason in result.rows
    )
    opening = (
        f"These estimators were picked to suit the data. To use another, set {name('estimator')} "
        f"in the analysis file, or {name('--estimator')} on the command line."
    )
    # What was assumed unasked, such as that a column names subjects, belongs on page one.
    findings = [
        Finding("sure", with_names(note), weight=GRAVE) for note in getattr(result, "notes", ())
    ]
    appendix: list[Block] = [opening, Bullets(list(reasons))] if reasons else []
    yield Section("Choice of methods", findings=findings, appendix=appendix)
