"""The estimators' options that bear on a fit."""

from typing import NamedTuple


class ForwardSettings(NamedTuple):
    n_components: int | None  # None leaves it to the data
    max_components: int | None
    alpha: float
    sparse: bool | None
    rotation: str
    random_state: int | None
