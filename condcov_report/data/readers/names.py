"""The names of a file's columns and tables."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ...errors import InputError, suggestion


def check_names(names: Sequence[str]) -> list[str]:
    """The names without the spaces around them. No two may be the same."""
    names = [name.strip() for name in names]
    for name, count in Counter(names).items():
        if name and count > 1:
            raise InputError(f"{count} columns are named {name!r}. Give each its own name.")
    return names


def named_or_only[Table](tables: Mapping[str, Table], name: str | None, kind: str) -> Table:
    """The table that `--sheet` names, or else the only one."""
    known = ", ".join(map(repr, tables))
    if not tables:
        raise InputError(f"It holds no {kind} to read.")
    if name is None:
        if len(tables) > 1:
            raise InputError(f"It holds several {kind}s: {known}. Choose one with --sheet.")
        return next(iter(tables.values()))
    if name not in tables:
        raise InputError(f"It holds no {kind} {name!r}, only {known}.{suggestion(name, tables)}")
    return tables[name]
