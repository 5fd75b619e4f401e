"""A report as plain data: sections of paragraphs, tables, figures and formulas.

Every string here is plain text and is shown literally. `wording.name` and `wording.math` mark the
parts of a sentence that are set differently.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from .wording import uncapital

if TYPE_CHECKING:
    from ..plotting.panel import Panel

Format = Literal["number", "fixed", "percent", "p", "integer", "text", "verdict", "interval"]
Question = Literal["matters", "predicts", "sure", "beware"]

# How much a finding weighs. Page one shows the three weightiest cautions. Of other findings, a
# grave one always gets room there, and a minor one last.
MINOR, ORDINARY, GRAVE = 1, 2, 3


@dataclass(frozen=True)
class Finding:
    """A sentence or two: what matters, how well it predicts, how sure it is, or a caution.

    Page one has limited room, so give the weightiest first. A finding that is not on page one
    opens its own section. A caution's `action` is a sentence on what the reader can do about it.
    """

    question: Question
    text: str
    action: str = ""
    weight: int = ORDINARY

    @property
    def whole(self) -> str:
        return f"{self.text} {self.action}".strip()


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Bullets:
    entries: Sequence[str]
    hanging: bool = False  # Set as a list of references, without bullets.


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Formula:
    """A displayed formula in the part of TeX that `formulas` knows, without dollar signs."""

    tex: str


@dataclass(frozen=True, eq=False)
class Table:
    """A numbered table. The index of `frame` is not shown.

    `title` says what it is and `caption` how to read it. `columns` maps the columns to show to
    their headers (default: all). `formats` overrides the format that a column's name and type
    imply. Only the first `max_rows` rows are shown, with a pointer to `source`, the key in the
    result's `tables()` that holds them all.
    """

    frame: pd.DataFrame
    title: str
    caption: str = ""
    columns: Mapping[str, str] | None = None
    formats: Mapping[str, Format | Callable[[Any], str]] = field(default_factory=dict)
    source: str | None = None
    max_rows: int = 20


@dataclass(frozen=True, eq=False)
class Figure:
    """A numbered figure, whose panels stand side by side or, on a phone, one above another.

    `title` says what it is and `caption` how to read it. `alt` says what it shows to a reader who
    cannot see it. The first panel of a `headline` figure may also stand on page one.
    """

    panels: Sequence[Panel]
    title: str
    caption: str
    alt: str
    headline: bool = False


Block = str | Heading | Bullets | Code | Formula | Table | Figure  # A str is a paragraph.


@dataclass(frozen=True, eq=False)
class Section:
    """One subject of a report.

    Attributes
    ----------
    blocks : what stands in the body. Without any, the body has no such section.
    methods, references : the full methods, which are gathered in the appendix
    appendix : what stands in the appendix, under the same title
    paragraph : sentences for a manuscript's methods, in the past tense and without formulas
    needs : for each term, whether this section says that the response depends on it. Where two
        models differ, page one says why.
    """

    title: str
    blocks: Sequence[Block] = ()
    findings: Sequence[Finding] = ()
    methods: Sequence[Block] = ()
    references: Sequence[str] = ()
    appendix: Sequence[Block] = ()
    paragraph: str = ""
    needs: Mapping[str, bool] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Chapter:
    """A section in its place in a report.

    `result` names the result that it describes. `subject` names the model, if the report has
    several. The section holds only the blocks and findings that are shown at this place.
    """

    number: int | str  # 1, 2, … in the body, and A1, A2, … in the appendix.
    section: Section
    result: str | None = None
    subject: str | None = None

    @property
    def title(self) -> str:
        return (
            f"{self.subject}: {uncapital(self.section.title)}"
            if self.subject
            else self.section.title
        )

    @property
    def in_appendix(self) -> bool:
        return isinstance(self.number, str)
