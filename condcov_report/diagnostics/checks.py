"""What a check of an assumption gives: a verdict, what was found, and what to do about it.

A caution needs an effect that is both large and clear: with many rows trifles are significant, and
with few, noise is large.
"""

from typing import NamedTuple

import numpy as np

OK, CAUTION, SKIPPED = "ok", "caution", "skipped"

FEW_ROWS = 30  # With fewer, a normal approximation is not to be trusted.
ROWS_CHECKED = 5000  # Enough to see any effect large enough for a caution.
COLUMNS_CHECKED = 50  # Keeps the checks of a wide table quicker than its fit.
MOST_FOLLOWED = 8  # Columns whose estimates are refitted on subsamples. More add only time.
_LEADING = 0.1  # Of the largest share. Entries near zero converge faster than the theory's rate.


class Check(NamedTuple):
    check: str
    verdict: str
    value: float  # the number that the verdict rests on
    sentence: str
    action: str = ""  # for a caution


def leading(sizes: np.ndarray, most: int = MOST_FOLLOWED, share: float = _LEADING) -> np.ndarray:
    """The positions, in order, of at most `most` sizes that reach `share` of the largest."""
    top = np.argsort(-sizes, kind="stable")[:most]
    return np.sort(top[sizes[top] >= min(share * sizes[top[0]], sizes[top[0]])])
