"""Page one: which findings and figures stand on it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from ..plotting.marks import labels, text_width
from . import wording
from .document import GRAVE, MINOR, Chapter, Figure, Finding
from .parts import Part

QUESTIONS = {
    "matters": "What matters",
    "predicts": "How well it predicts",
    "sure": "How sure",
    "beware": "What to beware of",
}
MOST_CAUTIONS, MOST_FIGURES = 3, 2
_LONGEST_NAME = 34
_MINOR_DELAY = 2  # A minor finding waits for room as if it stood this many places later.
# The printed page holds so many lines of findings, of which a row of figures takes its share.
# The counts are those of DejaVu Serif, the widest of the fonts that the style sheet may get.
_LINES, _FIGURE_LINES, _LETTERS_A_LINE, _LETTERS_A_TITLE_LINE = 48, 13, 100, 48
_TALL_FIGURE_LINES = 7  # What figures of their full height take beyond that.


@dataclass(eq=False)
class Statement:
    """A finding on page one, the parts that make it, and the chapters to which it links.

    `rank` is its place among its model's findings on the same question.
    """

    finding: Finding
    rank: int
    parts: list[Part] = field(default_factory=list)
    chapters: list[Chapter] = field(default_factory=list)
    text: str = ""


@dataclass(frozen=True)
class Answer:
    """One question: the findings shown, and the chapters that hold the cautions left over."""

    question: str
    title: str
    entries: list[Statement]
    more: list[Chapter] = field(default_factory=list)


def _entries(parts: Sequence[Part]) -> list[Statement]:
    """The findings, with very long names shortened. Tables give them whole."""
    entries: dict[Finding, Statement] = {}
    ranks: Counter[tuple[object, str]] = Counter()
    for part in parts:
        for finding in part.section.findings:
            if not (part.aside or part.secondary) or finding.weight == GRAVE:
                key, minor = (part.model or part, finding.question), finding.weight == MINOR
                rank = ranks[key] + _MINOR_DELAY * minor
                entries.setdefault(finding, Statement(finding, rank)).parts.append(part)
                ranks[key] += not minor
    named = {s for finding in entries for kind, s in wording.spans(finding.whole) if kind == "name"}
    long = sorted(part for part in named if text_width(part) > _LONGEST_NAME + 6)
    short = dict(zip(long, labels(long, _LONGEST_NAME), strict=True))
    for entry in entries.values():
        entry.text = wording.renamed(entry.finding.whole, short)
    return list(entries.values())


def _urgency(entry: Statement) -> float:
    """The order in which findings get room. What belongs to no one model always does."""
    if entry.finding.question == "beware" or entry.finding.weight == GRAVE:
        return 0
    if entry.parts[0].result is None:
        return 0
    start = {"matters": 0.0, "predicts": 0.5, "sure": 1.5}[entry.finding.question]
    return start + entry.rank


def _one_matter(a: Finding, b: Finding) -> bool:
    """Whether two cautions, as from two models, have one remedy or open with the same words."""
    opening, other = (finding.text.partition(" (")[0] for finding in (a, b))
    return opening == other or (bool(a.action) and a.action == b.action)


def _chosen(entries: Sequence[Statement], lines: float) -> tuple[list[Statement], float]:
    """Those that get room, and the lines that are left."""
    cautions = [entry for entry in entries if entry.finding.question == "beware"]
    cautions.sort(key=lambda entry: (-entry.finding.weight, entry.rank))
    others = [entry for entry in entries if entry not in cautions]
    cautions = [
        entry
        for i, entry in enumerate(cautions)
        if not any(_one_matter(entry.finding, other.finding) for other in cautions[:i])
    ]
    shown, cut_short = [], set()
    for entry in sorted([*cautions[:MOST_CAUTIONS], *others], key=_urgency):
        width = text_width(wording.plain(entry.text + (entry.parts[0].label or "")))
        cost = 1.25 + (width + 4) // _LETTERS_A_LINE
        # A later finding of a section may lean on an earlier one, and so never stands without it.
        series = entry.parts[0], entry.finding.question
        if (cost <= lines and series not in cut_short) or not _urgency(entry):
            shown.append(entry)
            lines -= cost
        else:
            cut_short.add(series)
    # What holds for the whole report comes first, lest it be read as the last model's.
    others.sort(key=lambda entry: entry.finding.question != "sure" or bool(entry.parts[0].model))
    return [entry for entry in (*others, *cautions) if entry in shown], lines


def _name_models(entries: Sequence[Statement]) -> None:
    """Say whose each finding is, wherever the model changes."""
    last: list[str] = []
    for entry in entries:
        owners = list(dict.fromkeys(part.label for part in entry.parts if part.label))
        if owners and owners != last:
            entry.text = f"{wording.lead(wording.listing(owners) + ':')} {entry.text}"
        last = owners


def _headlines(parts: Sequence[Part]) -> list[Figure]:
    """Each model's first figure, then each one's second."""
    offered: dict[str | None, list[Figure]] = {}
    for part in (part for part in parts if not part.secondary):
        figures = [block for block in part.section.blocks if isinstance(block, Figure)]
        offered.setdefault(part.model, []).extend(f for f in figures if f.headline and f.panels)
    in_turn = [figure for turn in zip_longest(*offered.values()) for figure in turn if figure]
    return in_turn[:MOST_FIGURES]


def summarise(parts: Sequence[Part], title: str) -> tuple[list[Answer], list[Figure], bool]:
    """The answers to the four questions, one or two figures, and whether those may be tall."""
    headlines = _headlines(parts)
    lines = _LINES - 1.6 * (text_width(title) // _LETTERS_A_TITLE_LINE)
    shown, spare = _chosen(_entries(parts), lines - _FIGURE_LINES * bool(headlines))
    answers = [
        Answer(question, heading, [e for e in shown if e.finding.question == question])
        for question, heading in QUESTIONS.items()
    ]
    speakers = {part.label for entry in shown for part in entry.parts if part.label}
    for answer in answers if len(speakers) > 1 or not any(p.secondary for p in parts) else ():
        _name_models(answer.entries)
    return answers, headlines, spare >= _TALL_FIGURE_LINES
