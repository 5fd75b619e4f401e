"""What to tell of the rows that a formula drops, and of the few things that R does otherwise."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from ..errors import InputError
from .columns import backticked, row_number
from .formula import Expression, Vector

_NAMED = 5  # The most columns that one message lists.


def count_missing(
    frame: pd.DataFrame, needs: list[str], vectors: Mapping[Expression, Vector], dropped: np.ndarray
) -> tuple[dict[str, int], list[str]]:
    """The missing values in the dropped rows, by column, and a note on each undefined variable."""
    absent = frame[needs].iloc[dropped].isna()
    missing = {name: int(count) for name, count in absent.sum().items() if count}
    unexplained = dropped[~absent.to_numpy().any(axis=1)]
    notes = []
    for part, vector in vectors.items():
        if len(rows := unexplained[vector.take(unexplained).missing()]):
            missing[part.name] = len(rows)
            notes.append(
                f"{part.name!r} is undefined or missing in {len(rows)} of {len(frame)} rows that "
                f"are otherwise complete, first in data row {row_number(0, rows)}. They were "
                "left out."
            )
    if len(frame) - len(dropped) < 2:
        worst = sorted(missing, key=lambda name: -missing[name])[:_NAMED]
        raise InputError(
            f"{len(frame) - len(dropped)} of {len(frame)} rows are complete. Leave out the columns "
            "with most missing or undefined values: "
            f"{', '.join(f'{name!r} ({missing[name]})' for name in worst)}."
        )
    return missing, notes


def lost_to_removed(removed: Sequence[Expression], count: int) -> str:
    """The note on rows that lack only variables which the formula takes out again."""
    names = ", ".join(repr(part.name) for part in removed[:_NAMED]) + ", …" * (
        len(removed) > _NAMED
    )
    return (
        f"{count:,} row{'s lack' if count > 1 else ' lacks'} only {names}, which the formula "
        "removes. Such rows are left out, as in R. To keep them, name the terms that you want, or "
        "delete what you do not want from the table."
    )


def departures_from_r(frame: pd.DataFrame, used: Sequence[Expression]) -> Iterator[str]:
    """A note wherever the model matrix is not R's, because R's would surprise its author."""
    kinds = dict(zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True))
    for part in used:
        if part.read_as_numbers:
            yield (
                f"The text in {part.name!r} was read as numbers, where R makes a factor. Write "
                f"as.numeric({backticked(part.name)}) or factor({backticked(part.name)}) to choose."
            )
    for name in dict.fromkeys(name for part in used for name in part.columns):
        if kinds[name].kind == "M":
            times = frame[name].dropna()
            if times.dt.tz is not None or (times != times.dt.normalize()).any():
                yield f"The times in {name!r} count days from 1970 (UTC), where R counts seconds."
