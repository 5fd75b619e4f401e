"""R's matching of a call's arguments: by exact name, then by the start of a name, then in order."""

from collections.abc import Callable, Sequence
from functools import cache
from inspect import Parameter, signature
from typing import Any

from .vectors import Vector


@cache
def _parameters(function: Callable[..., Vector]) -> list[Parameter]:
    return list(signature(function).parameters.values())


def call(
    function: Callable[..., Vector],
    state: dict,
    keywords: Sequence[str | None],
    values: Sequence[Vector | None],
) -> Vector:
    """The function's result. A value of None is R's NULL, which leaves an argument's default."""
    parameters = _parameters(function)
    ordered = [p for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]
    trailing = [p for p in parameters if p.kind == p.KEYWORD_ONLY]
    kinds = {p.kind for p in parameters}
    bound: dict[str, Any] = {"state": state} if ordered and ordered[0].name == "state" else {}
    unnamed = [value for keyword, value in zip(keywords, values, strict=False) if keyword is None]
    named = [(keyword, value) for keyword, value in zip(keywords, values, strict=False) if keyword]
    extra = {}

    names = {p.name.rstrip("_"): p.name for p in (*ordered, *trailing) if p.name != "state"}
    for keyword, value in sorted(named, key=lambda pair: _spelt(pair[0]) not in names):
        word = _spelt(keyword)
        begun = [p.name for p in ordered if p.name.startswith(word) and p.name not in bound]
        matches = [names[word]] if word in names else begun
        if not matches and Parameter.VAR_KEYWORD in kinds and keyword not in extra:
            extra[keyword] = value
        elif len(matches) != 1 or matches[0] in bound:
            known = ", ".join(name.replace("_", ".") for name in names)
            raise ValueError(f"{keyword!r} is repeated, or is not one of its arguments ({known})")
        else:
            bound[matches[0]] = value
    for parameter in ordered:
        if parameter.name not in bound and unnamed:
            bound[parameter.name] = unnamed.pop(0)
        if bound.get(parameter.name) is None and parameter.default is parameter.empty:
            raise ValueError(f"its argument {parameter.name.rstrip('_')!r} is missing")
    if unnamed and Parameter.VAR_POSITIONAL not in kinds:
        raise ValueError("it has too many arguments")
    if any(value is None for value in (*unnamed, *extra.values())):
        raise ValueError("NULL has no meaning there")
    leading = [bound.pop(parameter.name, None) for parameter in ordered]
    return function(*leading, *unnamed, **bound, **extra)


def _spelt(keyword: str) -> str:
    return keyword.replace(".", "_")
