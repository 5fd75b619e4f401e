"""Families of response distributions. A new one is a file here and an entry in `FAMILIES`."""

from ...data import ModelData
from .base import Family, Outcome
from .binomial import Binomial
from .gaussian import Gaussian
from .poisson import Poisson

__all__ = ["BINOMIAL", "FAMILIES", "GAUSSIAN", "POISSON", "Family", "Outcome", "outcome_of"]

BINOMIAL, POISSON, GAUSSIAN = Binomial(), Poisson(), Gaussian()
# "auto" takes the first that is natural for the data.
FAMILIES: dict[str, Family] = {family.name: family for family in (BINOMIAL, POISSON, GAUSSIAN)}


def outcome_of(data: ModelData, family: str = "auto") -> Outcome:
    """The data's response under the named family, or under the one that suits it."""
    if family == "auto":
        return next(f for f in FAMILIES.values() if f.is_natural_for(data)).outcome(data)
    return FAMILIES[family].outcome(data)
