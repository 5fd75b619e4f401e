"""A model's variables, computed on every row of a table before any row is dropped, as in R."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..errors import InputError
from .formula import Expression, Vector

# pandas hands over a column in about the time in which it copies this many rows of one.
_ROWS_FOR_A_COLUMN = 2000
_COLUMNS_FOR_A_SELECTION = 20  # And it selects several in the time of this many single ones.


@dataclass(frozen=True, eq=False)
class ModelFrame:
    """The values of the variables, the offsets and the roles.

    Attributes
    ----------
    block : all variables side by side, in place of `vectors`, where each is a column of numbers.
    rows : the rows' positions in the table as it was given, or None for all of them.
    """

    n: int
    vectors: dict[Expression, Vector]
    block: np.ndarray | None
    offsets: dict[Expression, Vector]
    roles: dict[str, pd.Series]
    rows: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        variables: Sequence[Expression],
        offsets: Sequence[Expression],
        roles: Mapping[str, str],
        plain: bool,
    ) -> ModelFrame:
        """`plain` says that columns of numbers would be X as they stand."""
        present = {role: name for role, name in roles.items() if name in frame.columns}
        if "offset" in present:
            offsets = [*offsets, Expression.column(present.pop("offset"))]
        block = _block(frame, variables) if plain else None
        return cls(
            len(frame),
            {part: part.vector(frame) for part in variables} if block is None else {},
            block,
            {part: _offset(part, frame) for part in offsets},
            {role: frame[name].reset_index(drop=True) for role, name in present.items()},
        )

    def incomplete(self, roles: Collection[str]) -> np.ndarray:
        """Whether each row lacks a variable, an offset or one of these roles."""
        absent = np.zeros(self.n, dtype=bool)
        if self.block is not None:
            absent |= np.isnan(self.block).any(axis=1)
        for vector in (*self.vectors.values(), *self.offsets.values()):
            absent |= vector.missing()
        for role in self.roles.keys() & roles:
            absent |= self.roles[role].isna().to_numpy()
        return absent

    def take(self, rows: np.ndarray) -> ModelFrame:
        """These rows of the whole table."""
        if len(rows) == self.n:
            return self
        return replace(
            self,
            n=len(rows),
            vectors={part: vector.take(rows) for part, vector in self.vectors.items()},
            block=None if self.block is None else self.block[rows],
            offsets={part: vector.take(rows) for part, vector in self.offsets.items()},
            roles={role: at.iloc[rows].reset_index(drop=True) for role, at in self.roles.items()},
            rows=rows,
        )

    def role_columns(self) -> dict[str, pd.Series]:
        """The roles, with the offsets summed as "offset"."""
        if not self.offsets:
            return self.roles
        with np.errstate(invalid="ignore"):
            total = sum(vector.data.ravel() for vector in self.offsets.values())
        name = " + ".join(part.name for part in self.offsets)
        return self.roles | {"offset": pd.Series(total, name=name)}


def _block(frame: pd.DataFrame, variables: Sequence[Expression]) -> np.ndarray | None:
    names = [part.name for part in variables if part.tree is None]
    # Many short columns are converted faster whole, and long ones are not worth a second copy.
    if not len(names) == len(variables) > len(frame) // _ROWS_FOR_A_COLUMN:
        return None
    whole = names == frame.columns.tolist()
    if not whole and len(names) < _COLUMNS_FOR_A_SELECTION:
        return None
    numbers = frame if whole else frame[names]
    if all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in numbers.dtypes.tolist()):
        return numbers.to_numpy(dtype=np.float64, copy=whole)
    return None


def _offset(part: Expression, frame: pd.DataFrame) -> Vector:
    vector = part.vector(frame)
    if vector.labelled or vector.data.size != len(frame):
        raise InputError(f"{part.name!r} must be one number for each row.")
    return vector
