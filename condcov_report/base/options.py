"""An estimator's options: their declaration, and their checks."""

from dataclasses import dataclass
from math import inf, isfinite
from numbers import Integral, Real
from typing import dataclass_transform

import numpy as np

from ..errors import InputError, suggestion


@dataclass_transform(kw_only_default=True, eq_default=False)
def declares_options[Class: type](cls: Class) -> Class:
    """Make the class's annotated attributes, and its bases' options, the keywords of `__init__`."""
    dataclass(cls, kw_only=True, repr=False, eq=False)  # type: ignore[call-overload]
    return cls


@dataclass(frozen=True)
class Number:
    """Finite numbers from `low` to `high`; with `strict`, not these two themselves."""

    low: float = 0
    high: float = inf
    whole: bool = False
    strict: bool = False

    def __contains__(self, value: object) -> bool:
        kinds = (int, Integral) if self.whole else (float, int, Real)  # The last is slow to test.
        if isinstance(value, bool) or not isinstance(value, kinds):
            return False
        number = float(value)  # type: ignore[arg-type]
        inside = self.low < number < self.high if self.strict else self.low <= number <= self.high
        return inside and isfinite(number)

    def __str__(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        if self.high < inf:
            return f"{kind} between {self.low:g} and {self.high:g}"
        return f"{kind} {'above' if self.strict else 'of at least'} {self.low:g}"


NON_NEGATIVE = Number()
POSITIVE = Number(strict=True)
WHOLE = Number(whole=True)
PROBABILITY = Number(0, 1, strict=True)


def check_option(name: str, value: object, *allowed: object) -> None:
    """Refuse a value unless it is one of `allowed`: constants, `Number` ranges, or types."""
    if value is allowed[0] and (value is None or type(value) is str):  # Most defaults are so.
        return
    plain = value.item() if isinstance(value, np.generic) else value
    for choice in allowed:
        if type(choice) is Number:
            if plain in choice:
                return
        elif isinstance(choice, type):
            if isinstance(plain, choice):
                return
        elif type(plain) is type(choice) and plain == choice:
            return
    *most, last = [_described(choice) for choice in allowed]
    words = [choice for choice in allowed if isinstance(choice, str)]
    raise InputError(
        f"{name} must be {', '.join(most)}{' or ' * bool(most)}{last}, not {value!r}."
        + (suggestion(value, words) if isinstance(value, str) else "")
    )


def _described(choice: object) -> str:
    if isinstance(choice, type):
        return f"a {choice.__name__}"
    return str(choice) if isinstance(choice, Number) else repr(choice)
