"""What no one model can say: what was taken to be independent, and why two models differ."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

from ..document import Finding
from ..wording import lead, name, names, uncapital, with_names

if TYPE_CHECKING:
    from ..parts import Part

_MOST_NAMES = 4


def sampling_assumption(model: Any) -> str:
    if hasattr(model, "variance_"):
        return with_names(model.variance_.describe())
    return f"The {model.data_.n:,} rows are taken to be independent."


def findings(parts: Sequence[Part], models: Mapping[str, Any]) -> Iterator[Finding]:
    labels = {part.model: part.label for part in parts if part.model and not part.aside}
    needs: dict[str, dict[str, bool]] = {key: {} for key in labels}
    for part in parts:
        if part.model in needs:
            needs[part.model] |= part.section.needs
    for a, b in combinations(needs, 2):
        if models[a].data_.response == models[b].data_.response:
            sides = [(labels[key] or name(key), needs[key], models[key]) for key in (a, b)]
            yield from _difference(*sides)
    said: dict[str, list[str]] = {}
    for key, label in labels.items():
        said.setdefault(sampling_assumption(models[key]), []).append(label or "")
    for text, owners in said.items():
        yield Finding("sure", f"{', '.join(owners)}: {text}" if len(said) > 1 else text)


def _variables(model: Any) -> list[str]:
    index = model.data_.roles.get("index")
    return [*model.data_.terms, *([] if index is None else [str(index.name)])]


def _in_sentence(label: str) -> str:
    """ "the directions", but "SAVE" or a user's name as it is."""
    return f"the {uncapital(label)}" if label.startswith(("Directions", "Effects")) else label


def _difference(*sides: tuple[str, Mapping[str, bool], Any]) -> Iterator[Finding]:
    """Each side is a model's label, its verdict on each term, and the model."""
    clauses, reasons = [], []
    for (label, needs, model), (other, other_needs, other_model) in (sides, sides[::-1]):
        only = [term for term, needed in needs.items() if needed and other_needs.get(term) is False]
        if only:
            clauses.append(
                f"{names(only, _MOST_NAMES)} {'is' if len(only) == 1 else 'are'} clear in "
                f"{_in_sentence(label)} but not in {_in_sentence(other)}"
            )
        if own := [term for term in _variables(model) if term not in _variables(other_model)]:
            reasons.append(
                f"only the fit of {_in_sentence(label)} adjusts for {names(own, _MOST_NAMES)}"
            )
    if not clauses:
        return
    why = "The two differ in form and in how much evidence they ask for"
    why += (
        f", and {', and '.join(reasons)}." if reasons else ", so a weak case can fall either way."
    )
    yield Finding("matters", f"{lead('Where they differ:')} {', and '.join(clauses)}. {why}")
