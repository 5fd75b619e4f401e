"""The sections that close a report: warnings, the methods and their references."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..document import Block, Bullets, Finding, Heading, Section
from ..wording import count, plain, with_names
from .across import sampling_assumption

if TYPE_CHECKING:
    from ..parts import Part

_ROUTINE = re.compile(r"^Column '[^']*' was left out: it is (.* )?an id\b")
_LEFT_OUT = re.compile(r"Column ('[^']*') was left out: ")
_MORE_LEFT_OUT = re.compile(r"(\d+) more columns were left out")
_PAST = {"are": "were", "is": "was", "allow": "allowed"}
_MOST_SHOWN, _LONGEST_WARNING = 2, 300  # More warnings, or more letters, would crowd page one.


def warnings(texts: Sequence[str]) -> Section:
    """That an id is no predictor is on record in the appendix, and is no caution."""
    routine = [plain(text) for text in texts if _ROUTINE.search(text)]
    section = _cautions(_gathered([text for text in texts if not _ROUTINE.search(text)]))
    return replace(section, appendix=[Bullets(routine)] if routine else [])


def _gathered(texts: Sequence[str]) -> list[str]:
    """The warnings, with many about columns that were left out as one."""
    columns = list(dict.fromkeys(at[1] for text in texts if (at := _LEFT_OUT.match(text))))
    if len(columns) <= _MOST_SHOWN:
        return list(texts)
    more = max((int(at[1]) for text in texts if (at := _MORE_LEFT_OUT.match(text))), default=0)
    named = ", ".join(columns[:_MOST_SHOWN])
    return [
        *(text for text in texts if not _LEFT_OUT.match(text) and not _MORE_LEFT_OUT.match(text)),
        f"The fit left out {named} and {count(len(columns) + more - _MOST_SHOWN, 'more column')}. "
        "Check the reasons, which the appendix gives with the data.",
    ]


def _cautions(texts: Sequence[str]) -> Section:
    """A few short warnings are cautions themselves, and any others are listed."""
    if len(texts) <= _MOST_SHOWN and sum(map(len, texts)) < _LONGEST_WARNING:
        return Section("Warnings", findings=list(map(_as_caution, texts)))
    raised = f"The analysis raised {count(len(texts), 'warning')}."
    action = f"Read {'it' if len(texts) == 1 else 'them'} before you rely on the results."
    listed = Bullets([with_names(text) for text in texts])
    return Section("Warnings", [listed], [Finding("beware", raised, action)])


def _as_caution(text: str) -> Finding:
    advises = re.search(r"[.?] [A-Z]", text)
    action = "" if advises else "If that is not as you meant, mend the data and fit again."
    return Finding("beware", with_names(text), action)


def _references(parts: Sequence[Part]) -> list[str]:
    # Two sections may spell one reference differently. Authors and year identify it.
    cited = {
        " ".join(reference.partition(")")[0].replace(",", "").split()): reference
        for part in parts
        for reference in part.section.references
    }
    return sorted(cited.values())


def _is_cited(reference: str, text: str) -> bool:
    found = re.match(r"([^,]+),.*?\((\d{4})\)", reference)
    return bool(found and re.search(rf"\b{re.escape(found[1])}\b[^;)\d]*{found[2]}", text))


def _past(sentence: str) -> str:
    return re.sub(r" (are|is|allow) ", lambda verb: f" {_PAST[verb[1]]} ", sentence)


def manuscript(parts: Sequence[Part], models: Mapping[str, Any], version: str) -> Section:
    """A paragraph for each model, with the works that it cites."""
    sentences: dict[str, list[str]] = {}
    for part in parts:
        if part.model and part.section.paragraph:
            sentences.setdefault(part.model, []).append(part.section.paragraph)
    paragraphs = list(dict.fromkeys(" ".join(own) for own in sentences.values()))
    if not paragraphs:
        return Section("Methods for a manuscript")
    assumed = {
        sampling_assumption(models[p.model]) for p in parts if p.model in sentences and not p.aside
    }
    if len(assumed) == 1:
        paragraphs[-1] += f" {_past(assumed.pop())}"
    paragraphs[-1] += f" The software was condcov-report {version}."
    cited = [work for work in _references(parts) if _is_cited(work, " ".join(paragraphs))]
    blocks: list[Block] = [*paragraphs, *([Bullets(cited, hanging=True)] if cited else [])]
    return Section("Methods for a manuscript", blocks)


def _is_paragraph(block: Block) -> bool:
    """Whether a block is whole sentences, and no lead into a formula."""
    return isinstance(block, str) and block.endswith(".") and ". " in block


def methods(parts: Sequence[Part]) -> list[Section]:
    """The full methods and every reference, for the appendix."""
    blocks: list[Block] = []
    told: list[Sequence[Block]] = []
    for section in (part.section for part in parts):
        if section.methods and section.methods not in told:
            told.append(section.methods)
            heading = Heading(section.title)
            if not isinstance(section.methods[0], Heading) and heading not in blocks[-3:]:
                blocks.append(heading)
            # A paragraph that two models share is given once.
            blocks += [b for b in section.methods if not (_is_paragraph(b) and b in blocks)]
    cited = _references(parts)
    return [
        Section("Methods in full", appendix=blocks),
        Section("References", appendix=[Bullets(cited, hanging=True)] if cited else []),
    ]
