"""Each result's sections, and the part that each model plays in a report."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

from .. import registry
from .document import GRAVE, Block, Section, Table
from .sections import sections_of
from .wording import name

_FORWARD = ("DirectionRegressor", "DirectionClassifier")
_COMPANIONS = ("KernelSIR", "ConditionalCovariance", "SparseSIR")


@dataclass(frozen=True, eq=False)
class Part:
    """A section, the result that it describes, and the model that this result is or belongs to.

    `label` names that model, if the report has several. What is `aside` stands in the appendix, and
    what is `secondary` in the body but not on page one.
    """

    section: Section
    result: str | None = None
    model: str | None = None
    label: str | None = None
    aside: bool = False
    secondary: bool = False


def models_of(results: Mapping[str, Any]) -> dict[str, Any]:
    return {key: result for key, result in results.items() if hasattr(result, "data_")}


def focus_of(model: Any) -> list[str]:
    """The terms that a varying-coefficient model was asked about."""
    if not registry.is_a(model, "VaryingCoefficientRegressor"):
        return []
    return list(compress(model.structure_, model.specification_.focus))


def _picked(results: Mapping[str, Any], *kinds: str) -> set[str]:
    """The models of these kinds that the default analysis picked."""
    picks = (found.rows for found in results.values() if registry.is_a(found, "Choices"))
    return {key for rows in picks for key, kind, _ in rows if kind in kinds}


def companions_of(results: Mapping[str, Any]) -> set[str]:
    """The inverse regressions that stand beside a forward regression of the same response."""
    models = models_of(results)
    led = {model.data_.response for model in models.values() if registry.is_a(model, *_FORWARD)}
    unasked = _picked(results, "SIR")
    return {
        key
        for key, model in models.items()
        if (registry.is_a(model, *_COMPANIONS) or key in unasked) and model.data_.response in led
    }


def _model_of(key: str, models: Mapping[str, Any]) -> str | None:
    """The model that a result is or, by its name, belongs to: "fit" for "fit_diagnostics"."""
    owners = (model for model in models if f"{key}_".startswith(f"{model}_"))
    return max(owners, key=len, default=next(iter(models)) if len(models) == 1 else None)


def _label(model: Any) -> str:
    if registry.is_a(model, *_FORWARD):
        return "Directions"
    if "index" in model.data_.roles:
        return f"Effects along {name(model.data_.roles['index'].name)}"
    return type(model).__name__


def labels_of(models: Mapping[str, Any]) -> dict[str, str]:
    """Each model by its kind or, where two are of one kind, by its name."""
    labels = {key: _label(model) for key, model in models.items()}
    copies = Counter(labels.values())
    return {key: label if copies[label] == 1 else name(key) for key, label in labels.items()}


def _repeats(section: Section, earlier: Section) -> bool:
    """Whether a section has an earlier one's title, methods and tables, number for number."""
    new, old = (
        [block.frame for block in (*s.blocks, *s.appendix) if isinstance(block, Table)]
        for s in (section, earlier)
    )
    return (
        (section.title, section.methods) == (earlier.title, earlier.methods)
        and len(new) == len(old) > 0
        and all(a.equals(b) for a, b in zip(new, old, strict=True))
    )


def _sections(result: Any, aside: bool) -> Iterator[Section]:
    if not aside:
        yield from sections_of(result)
    elif hasattr(result, "data_"):
        yield from registry.load("reporting.sections.companion:build")(result)
    else:
        # Of a companion's checks, the sentences are enough. Its R check keeps its table.
        for section in sections_of(result):
            shown: list[Block] = [*section.blocks, *section.appendix]
            if registry.is_a(result, "ConvergenceDiagnostics"):
                shown = [block for block in section.blocks if isinstance(block, str)]
                cautions = [f.text for f in section.findings if f.weight != GRAVE]
                shown += [" ".join(["For this estimate alone:", *cautions])] * bool(cautions)
            grave = [finding for finding in section.findings if finding.weight == GRAVE]
            yield replace(
                section, blocks=(), appendix=shown, findings=grave, paragraph="", methods=()
            )


def own_parts(results: Mapping[str, Any], key: str) -> list[Part]:
    """The parts of one of the results."""
    models, companions, result = models_of(results), companions_of(results), results[key]
    model = None if registry.is_a(result, "Choices", "RateStudy") else _model_of(key, models)
    aside, several = model in companions, len(models) - len(companions) > 1
    label = labels_of(models)[model] if model and (several or aside) else None
    # Beside a question about one term, directions that nobody asked for are background.
    secondary = model in _picked(results, *_FORWARD) and any(map(focus_of, models.values()))
    sections = _sections(result, aside)
    return [Part(section, key, model, label, aside, secondary) for section in sections]


def parts_of(
    results: Mapping[str, Any], made: Mapping[str, list[Part]] | None = None
) -> list[Part]:
    """In the results' order, but with each model's checks after it and companions last.

    `made` holds those results' parts that are made already.
    """
    parts: list[Part] = []
    for key in results:
        for part in made[key] if made and key in made else own_parts(results, key):
            # A KernelSIR holds the very estimate that a ConditionalCovariance of its data does.
            if not any(_repeats(part.section, earlier.section) for earlier in parts):
                parts.append(part)
    place = {key: i for i, key in enumerate(results)}
    return sorted(parts, key=lambda part: (part.aside, place[part.model or part.result or ""]))
