"""Numbers and names as they stand in a sentence."""

import re
from collections.abc import Iterable, Mapping
from math import floor, isnan, log10

from ..formatting import MISSING as MISSING
from ..formatting import fixed as fixed
from ..formatting import number as number
from ..formatting import percent as percent

# Unicode reserves these noncharacters for a program's own use, so they mark spans inside an
# ordinary string, which f-strings can then assemble.
_NAME, _MATH, _END, _LEAD = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
_KINDS = {_NAME: "name", _MATH: "math", _LEAD: "lead"}
_QUOTED = re.compile(r"(?<!\w)'([^']+)'(?!\w)")
_MARKS = dict.fromkeys(map(ord, _NAME + _MATH + _END + _LEAD))
_SPAN = re.compile(f"([{_NAME}{_MATH}{_LEAD}])(.*?){_END}", re.DOTALL)
_WORDS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def name(text: object) -> str:
    """The user's name for a column, term or level, to be set apart from the words around it."""
    return f"{_NAME}{str(text).translate(_MARKS)}{_END}"


def math(tex: str) -> str:
    """A formula inside a sentence, in the TeX that `formulas` knows. Never for users' text."""
    return f"{_MATH}{tex}{_END}"


def lead(text: str) -> str:
    """The words that open a paragraph and say what it is about."""
    return f"{_LEAD}{plain(text)}{_END}"


def with_names(message: str) -> str:
    """A message from another layer, with the names that it quotes set as names."""
    return _QUOTED.sub(lambda at: name(at[1]), plain(message))


def spans(text: str) -> list[tuple[str, str]]:
    """A sentence as (kind, text) pairs, where kind is "text", "name", "math" or "lead"."""
    first, *rest = _SPAN.split(text)
    found = [("text", first)]
    for mark, inner, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        found += [(_KINDS[mark], inner), ("text", after)]
    return found


def renamed(text: str, new: Mapping[str, str]) -> str:
    """A sentence with some of its names replaced."""
    return _SPAN.sub(lambda at: name(new.get(at[2], at[2])) if at[1] == _NAME else at[0], text)


def plain(text: str) -> str:
    """A sentence without the marks of `name` and `math`."""
    return text.translate(_MARKS)


def listing(items: Iterable[str], most: int = 6, conjunction: str = "and") -> str:
    """ "a, b and c", or "a, b and 7 more" past `most` items."""
    words = list(items)
    if len(words) > most:
        words = [*words[: most - 1], f"{amount(len(words) - most + 1)} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def names(items: Iterable[object], most: int = 6, conjunction: str = "and") -> str:
    """A `listing` of users' names."""
    return listing(map(name, items), most, conjunction)


def amount(n: int) -> str:
    """A count in a sentence: a word below ten."""
    return _WORDS[n] if n < len(_WORDS) else f"{n:,}"


def count(n: int, noun: str, plural: str | None = None) -> str:
    """ "no rows", "one row", "two rows", "1,200 rows"."""
    return f"{amount(n)} {noun if n == 1 else plural or noun + 's'}"


def capital(sentence: str) -> str:
    """The sentence with its first letter in upper case, unless that letter is part of a name."""
    return sentence[:1].upper() + sentence[1:]


def uncapital(title: str) -> str:
    """A title to stand inside a sentence. A name or an abbreviation keeps its case."""
    return title[:1].lower() + title[1:] if title[1:2].islower() else title


def p_value(p: float) -> str:
    """ "0.032" or "<0.001", for a table."""
    return "<0.001" if p < 0.001 else fixed(p, 3)


def p_clause(p: float) -> str:
    """ "p = 0.032" or "p < 0.001", for a sentence."""
    return "p\xa0<\xa00.001" if p < 0.001 else f"p\xa0=\xa0{fixed(p, 3)}"


def interval(low: float, high: float, digits: int = 3) -> str:
    return f"{number(low, digits)} to {number(high, digits)}"


def value(x: float) -> str:
    """A value of a variable. A whole number below 10000 has no comma, as it may be a year."""
    if abs(x) < 1e15 and x == round(x):
        return f"{x:z{',' if abs(x) >= 1e4 else ''}.0f}".replace("-", "−")
    return number(x).replace(",", "") if abs(x) < 1e4 else number(x)


def alike(*values: float, spread: float) -> list[str]:
    """Numbers to the same decimals: those that give `spread`, an interval's width, two digits."""
    if not 1e-4 <= spread < 1e7:
        return [number(x) for x in values]
    decimals = max(0, 1 - floor(log10(spread)))
    return [fixed(x, decimals) for x in values]


def with_interval(point: float, low: float, high: float, *, spelt: bool = False) -> str:
    """ "4.1 (3.2 to 5.0)" or, `spelt` out, "4.1 (95% interval 3.2 to 5.0)"."""
    centre, start, end = alike(point, low, high, spread=high - low)
    if isnan(low) or isnan(high):
        return centre
    return f"{centre} ({'95% interval ' * spelt}{start} to {end})"


def citation(reference: str) -> str:
    """ "Cook and Ni, 2005", from a reference that begins "Cook, R. D. and Ni, L. (2005)."."""
    authors, _, rest = reference.partition(" (")
    return f"{listing(re.findall(r'([^ ,.]+), [A-Z][.]', authors))}, {rest[:4]}"
