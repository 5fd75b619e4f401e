"""Formulas, written in a small part of TeX, as HTML text that needs no script and no picture."""

import re
from collections.abc import Iterator
from functools import cache
from html import escape
from html.entities import html5

_TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|\S")
_THIN = "\u202f"  # A narrow space at which no line breaks.
# Commands that HTML's entities lack, or by whose name they mean something else.
_SYMBOLS = {
    **dict.fromkeys(("left", "right", "!", "big", "Big"), ""),
    **dict.fromkeys((",", ";", " "), _THIN),
    **{word: f"{word}{_THIN}" for word in ("log", "exp", "cos", "sin", "min", "max", "arg")},
    **{letter: letter for letter in "{}%"},
    **dict.fromkeys(("|", "Vert"), "‖"),
    **dict.fromkeys(("ldots", "dots"), "…"),
    "top": "T",
    "cdot": "·",
    "cdots": "⋯",
    "infty": "∞",
    "to": "→",
    "mid": "|",
    "quad": "\u2003",
    "varepsilon": "ε",
    "neq": "≠",
    "partial": "∂",
    "sum": "∑",
    "qquad": "\u2003\u2003",
}
_ACCENTS = {"hat": "\u0302", "widehat": "\u0302", "bar": "\u0304", "tilde": "\u0303"}
_UPRIGHT = ("mathrm", "text", "operatorname")
_SPACED = frozenset("=+−<>≤≥≠≈×→∈∼|")


def _symbol(token: str) -> str:
    if not token.startswith("\\"):
        return {"-": "−", "'": "′"}.get(token, token)
    return _SYMBOLS[token[1:]] if token[1:] in _SYMBOLS else html5[f"{token[1:]};"]


def _bracketed(part: str) -> str:
    """A fraction's or a root's part, in brackets unless it is one number or one symbol."""
    bare = re.sub(r"<su[bp]>.*?</su[bp]>|<[^>]+>", "", part)
    return part if len(bare) == 1 or bare.isdigit() else f"({part})"


def _atom(token: str, rest: Iterator[str], upright: bool, small: bool) -> str:
    def argument(upright: bool = upright, small: bool = small) -> str:
        return _atom(next(rest), rest, upright, small)

    command = token[1:] if token.startswith("\\") else ""
    if token == "{":
        return _group(rest, upright, small)
    if token in "_^":
        tag = "sub" if token == "_" else "sup"
        return f"<{tag}>{argument(small=True)}</{tag}>"
    if command in _UPRIGHT:
        return argument(upright=True)
    if command in _ACCENTS:
        letter, accent = argument(), _ACCENTS[command]
        if letter.isupper() and not letter.isascii():  # Few fonts raise it over a Greek capital.
            return f'<span class="accent">\xa0{accent}</span>{letter}'
        return re.sub("(</em>)?$", rf"{accent}\1", letter, count=1)
    if command in ("frac", "dfrac"):
        return f"({_bracketed(argument())}/{_bracketed(argument())}){_THIN}"
    if command == "sqrt":
        return f"√{_bracketed(argument())}"
    text = _symbol(token)
    if text in _SPACED and not small:
        return f"{_THIN}{escape(text)}{_THIN}"
    variable = len(text) == 1 and text.isalpha() and (text.islower() or not command)
    return f"<em>{text}</em>" if variable and not upright else escape(text)


def _group(tokens: Iterator[str], upright: bool, small: bool) -> str:
    parts = []
    for token in tokens:
        if token == "}":
            break
        parts.append(_atom(token, tokens, upright, small))
    return "".join(parts).replace("</em><em>", "")


@cache
def typeset(tex: str) -> str:
    """The markup of a formula. A sum's limits and a fraction's parts stand within the line."""
    return _group(iter(_TOKEN.findall(tex)), upright=False, small=False)
