"""Which sections a result gets. A builder takes the result and yields `Section`s."""

from collections.abc import Iterator

from ... import registry
from ..document import Section


def sections_of(result: object) -> Iterator[Section]:
    entry = registry.entry_of(result)
    for module in entry.sections if entry else ():
        yield from registry.load(f"reporting.sections.{module}:build")(result)
