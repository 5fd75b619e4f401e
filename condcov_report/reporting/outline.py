"""The whole document: page one, the body and the appendix, with tables and figures numbered."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..plotting.fonts import missing_font
from ..plotting.panel import Panel
from . import wording
from .document import GRAVE, Chapter, Figure, Finding, Section, Table
from .parts import Part, companions_of, focus_of, labels_of, models_of, parts_of
from .sections import across, closing, data, reproduce
from .summary import Answer, summarise


@dataclass(frozen=True)
class Outline:
    """`chapters` are those of the body and then those of the appendix."""

    title: str
    chapters: list[Chapter]
    answers: list[Answer]
    headlines: list[Figure]
    numbers: dict[Table | Figure, int | str]
    font_warning: str | None = None
    roomy: bool = False  # Whether page one has room for its figures at their full height.

    @property
    def body(self) -> list[Chapter]:
        return [chapter for chapter in self.chapters if not chapter.in_appendix]

    @property
    def appendix(self) -> list[Chapter]:
        return [chapter for chapter in self.chapters if chapter.in_appendix]

    @property
    def panels(self) -> list[Panel]:
        """Every panel to draw, in the pages' order."""
        blocks = (block for chapter in self.chapters for block in chapter.section.blocks)
        rest = (panel for block in blocks if isinstance(block, Figure) for panel in block.panels)
        return list(dict.fromkeys([*(figure.panels[0] for figure in self.headlines), *rest]))

    def without_appendix(self) -> Outline:
        def kept(chapters: list[Chapter]) -> list[Chapter]:
            return [chapter for chapter in chapters if not chapter.in_appendix]

        answers = [
            replace(
                answer,
                entries=[replace(e, chapters=kept(e.chapters)) for e in answer.entries],
                more=kept(answer.more),
            )
            for answer in self.answers
        ]
        return replace(self, chapters=self.body, answers=answers)


def _default_title(models: Mapping[str, Any], parts: Sequence[Part]) -> str:
    """The question that the models can answer."""
    if responses := dict.fromkeys(model.data_.response for model in models.values()):
        lead = next(iter(models.values()))
        if len(responses) == 1 and "index" in lead.data_.roles:
            y, index = lead.data_.response, lead.data_.roles["index"].name
            if len(focus := focus_of(lead)) == 1:
                return f"Does the effect of {focus[0]} on {y} change with {index}?"
            return f"Which effects on {y} change with {index}?"
        if len(responses) == 1 and getattr(lead, "lags_", None) and hasattr(lead, "predict"):
            return f"What forecasts {lead.data_.response}?"
        if any(hasattr(model, "predict") for model in models.values()):
            return f"What explains {wording.listing(responses, 3)}?"
        return f"How do the predictors move with {wording.listing(responses, 3)}?"
    titles = {part.section.title for part in parts if part.result}
    return wording.plain(titles.pop()) if len(titles) == 1 else "Statistical report"


def _users_text(models: Mapping[str, Any]) -> list[str]:
    found = []
    for fitted in (model.data_ for model in models.values()):
        found += [fitted.response, *fitted.all_columns, *map(str, fitted.levels or ())]
        found += [str(column.name) for column in fitted.roles.values()]
    return found


def _names_its_model(title: str, label: str | None) -> bool:
    """Whether a title ends as its model's label does: "along age", or "directions"."""
    return label is not None and "".join(label.lower().split()[-2:]) in title.lower().replace(
        " ", ""
    )


def _chapters(parts: Sequence[Part], answers: Sequence[Answer]) -> list[Chapter]:
    """Number the sections that have something to show, and link page one to them."""
    entries = [entry for answer in answers for entry in answer.entries]
    on_page_one = {entry.finding for entry in entries}
    body: list[tuple[Part, Section]] = []
    appendix: list[tuple[Part, Section]] = []
    for part in parts:
        section = part.section
        left = [finding for finding in section.findings if finding not in on_page_one]
        cautious = any(finding.question == "beware" for finding in left)
        if section.blocks or (cautious and not part.aside) or (left and not section.appendix):
            body.append((part, replace(section, findings=left)))
            left = []
        if section.appendix:
            appendix.append((part, replace(section, blocks=section.appendix, findings=left)))
    chapters: list[Chapter] = []
    first: dict[Part, Chapter] = {}
    for placed in (body, appendix):
        for i, (part, section) in enumerate(placed, 1):
            number = i if placed is body else f"A{i}"
            label = None if _names_its_model(section.title, part.label) else part.label
            chapters.append(Chapter(number, section, part.result, label))
            first.setdefault(part, chapters[-1])
    for entry in entries:
        entry.chapters += [first[part] for part in entry.parts if part in first]
    answers[-1].more.extend(
        first[part]
        for part, section in body
        if any(finding.question == "beware" for finding in section.findings)
    )
    return chapters


def _numbers(chapters: Sequence[Chapter]) -> dict[Table | Figure, int | str]:
    counts: Counter[tuple[type, bool]] = Counter()
    numbers: dict[Table | Figure, int | str] = {}
    for chapter in chapters:
        for block in chapter.section.blocks:
            if isinstance(block, Table | Figure):
                counts[key := (type(block), chapter.in_appendix)] += 1
                numbers[block] = f"A{counts[key]}" if chapter.in_appendix else counts[key]
    return numbers


def build(
    results: Mapping[str, Any],
    provenance: Mapping[str, Any],
    title: str | None,
    notes: str | None,
    author: str | None = None,
    made: Mapping[str, list[Part]] | None = None,
) -> Outline:
    models, companions, own = models_of(results), companions_of(results), parts_of(results, made)
    leading = {key: model for key, model in models.items() if key not in companions}
    title = title or _default_title(leading, own)
    parts = []
    if notes and notes.strip():
        paragraphs = [wording.plain(part) for part in re.split(r"\n\s*\n", notes.strip())]
        parts.append(Part(Section("Notes", paragraphs)))
    parts += [Part(section) for section in data.build_all(leading, labels_of(models))]
    parts += own
    warnings = closing.warnings(provenance["warnings"])
    if font := missing_font([*_users_text(models), title, notes or "", author or ""]):
        warnings = replace(warnings, findings=[Finding("beware", *font, GRAVE), *warnings.findings])
    last = [
        Section("The models together", findings=list(across.findings(own, models))),
        warnings,
        closing.manuscript(own, models, provenance["versions"]["condcov-report"]),
        *closing.methods(own),
        reproduce.build(results, provenance),
    ]
    parts += map(Part, last)
    answers, headlines, roomy = summarise(parts, title)
    chapters = _chapters(parts, answers)
    numbers = _numbers(chapters)
    return Outline(title, chapters, answers, headlines, numbers, font and " ".join(font), roomy)
