"""Which installed fonts have the letters of users' names, and which letters none has."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

# Latin, Greek and Cyrillic lie below this, and matplotlib's own DejaVu has them all.
_FIRST_UNCOMMON = "\u0500"
_OWN_SYMBOLS = frozenset("−–—…‘’“”≤≥∞⁻⁰⁴⁵⁶⁷⁸⁹₀₁₂")
_EAST_ASIAN = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH", "HALFWIDTH")


def uncommon(texts: Iterable[str]) -> frozenset[str]:
    """The printed letters that an ordinary font may lack."""
    letters = set().union(*texts) - _OWN_SYMBOLS
    return frozenset(
        c
        for c in letters
        if c >= _FIRST_UNCOMMON and c.isprintable() and "VARIATION" not in unicodedata.name(c, "")
    )


@cache
def _font_files() -> list[str]:
    """Asked of the system, since matplotlib's own list does not learn of new fonts."""
    from matplotlib import font_manager

    found = sorted(font_manager.findSystemFonts())
    found.sort(key=lambda path: ("Sans" not in path, "Regular" not in path))
    own = font_manager.findfont("DejaVu Sans")
    return [own, *(path for path in found if "lastresort" not in path.lower())]


@cache
def coverage(letters: frozenset[str]) -> tuple[tuple[str, ...], frozenset[str]]:
    """The families that between them have these letters, and the letters that are left."""
    if not letters:
        return (), letters
    from matplotlib import font_manager, ft2font

    families = []
    for path in _font_files():
        with suppress(OSError, RuntimeError):  # A file that FreeType cannot read has no letters.
            font = ft2font.FT2Font(path)
            if held := {c for c in letters if font.get_char_index(ord(c))}:
                letters -= held
                if font.scalable:
                    font_manager.fontManager.addfont(path)
                    families.append(font.family_name)
        if not letters:
            break
    return tuple(families), letters


def _font_for(letter: str) -> str:
    script = unicodedata.name(letter, "SYMBOLS").replace("-", " ").split()[0]
    if script in _EAST_ASIAN:
        return "Noto Sans CJK (fonts-noto-cjk on Debian)"
    if unicodedata.category(letter)[0] == "S" and ord(letter) >= 0x1F000:
        return "Noto Color Emoji (fonts-noto-color-emoji on Debian)"
    family = script.title() if unicodedata.category(letter)[0] in "LM" else "Symbols"
    return f"Noto Sans {family} (fonts-noto-core on Debian)"


def missing_font(texts: Iterable[str]) -> tuple[str, str] | None:
    """What no installed font can show and what to install, or None if all can be shown."""
    texts = list(texts)
    lacking = coverage(uncommon(texts))[1]
    if not lacking:
        return None
    example = next(text for text in texts if lacking & set(text))
    fonts = " and ".join(sorted({_font_for(letter) for letter in lacking}))
    return (
        f"No font on this machine has all the letters of {example[:40]!r}, so the PDF and "
        "exported figures show boxes in their place.",
        f"Install {fonts}, and write the report again.",
    )
