"""The section of an estimator that has none of its own: each of its tables, as it is."""

from collections.abc import Iterator
from typing import Any

from ..document import Finding, Section, Table
from ..wording import capital, name


def build(model: Any) -> Iterator[Section]:
    kind = type(model).__name__
    tables = [
        Table(frame, capital(key.replace("_", " ")), source=key)
        for key, frame in model.tables().items()
    ]
    finding = Finding("matters", f"{name(kind)} was fitted to {name(model.data_.response)}.")
    yield Section(kind, tables, [finding])
