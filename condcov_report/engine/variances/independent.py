"""Independent rows: White's sandwich, and HC3 where leverages are given."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...data import ModelData
from ...threads import sum_blocks
from .base import Folds, Resample, Variance, dealt, fold_pairs
from .rows import Rows, content_order, reader, whole, width


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Independent(Variance):
    """A row with w repeats counts as w independent rows.

    `content` holds (X, y), by which folds and resamples are drawn whatever the order of the rows.
    `positions` are these rows' places in it, where they are not all of it.
    """

    kind = "independent"
    errors = "heteroskedasticity-robust"

    content: tuple[np.ndarray, np.ndarray] | None = None
    positions: np.ndarray | None = None

    @classmethod
    def read(cls, data: ModelData) -> dict[str, Any]:
        return {"content": (data.X, data.y)}

    def independence(self) -> str:
        return f"The {self.n_units:,} rows are taken to be independent."

    def take(self, rows: np.ndarray | slice) -> Self:
        positions = np.arange(self.n) if self.positions is None else self.positions
        return replace(super().take(rows), positions=positions[rows])

    @property
    def factor(self) -> float:
        """The finite-sample factor of the meat."""
        return 1.0

    def sums(self, scores: Rows, leverage: np.ndarray | None = None) -> np.ndarray:
        return whole(self._single(scores, leverage), self.n) * np.sqrt(self.factor)

    def meat(
        self, scores: Rows, leverage: np.ndarray | None = None, n_params: float = 1
    ) -> np.ndarray:
        read = reader(self._single(scores, leverage))

        def gram(rows: slice) -> np.ndarray:
            block = read(rows)
            return block.T @ block

        factor = self.factor * self.residual_factor(n_params)
        return sum_blocks(gram, self.n, width(scores)) * factor

    def _single(self, scores: Rows, leverage: np.ndarray | None) -> Rows:
        """Scores whose squares are summed over a row's repeats."""
        scores = self.without_leverage(scores, leverage)
        if self.repeats is None:
            return scores
        read, root = reader(scores), np.sqrt(self.repeats)[:, None]
        return lambda rows: read(rows) / root[rows]

    @cached_property
    def order(self) -> np.ndarray:
        if self.content is None:
            return np.arange(self.n)
        at = slice(None) if self.positions is None else self.positions
        return content_order(self.content[0][at], self.content[1][at])

    def folds(self, k: int, seed: int = 0) -> Folds:
        """Each fold spans the response's whole range, or has its share of each class."""
        fold = np.empty(self.n, dtype=int)
        fold[self.order] = dealt(self.n, min(k, self.n), seed)
        return fold_pairs(fold)

    def resample(self, rng: np.random.Generator) -> Resample:
        if self.repeats is None:
            rows = self.order[rng.integers(self.n, size=self.n)]
            return Resample(rows, self.take(rows))
        counts = rng.multinomial(max(self.n_units, 1), self.repeats[self.order] / self.size)
        rows = self.order[counts > 0]
        return Resample(rows, replace(self.take(rows), repeats=counts[counts > 0].astype(float)))

    def subsample(self, rng: np.random.Generator, size: int) -> np.ndarray:
        return np.sort(self.order[rng.choice(self.n, min(size, self.n), replace=False)])

    def pieces(self, rng: np.random.Generator, size: int, count: int) -> list[Resample]:
        """A row's repeats are drawn one by one."""
        drawn = rng.choice(int(self.size), (count, size), replace=False)
        if self.repeats is not None:
            drawn = self.repeats[self.order].cumsum().searchsorted(drawn + 0.5)
        sampling = self.sampling_weights
        return [
            Resample(
                rows,
                type(self)(n=size, sampling_weights=None if sampling is None else sampling[rows]),
            )
            for rows in self.order[drawn]
        ]
