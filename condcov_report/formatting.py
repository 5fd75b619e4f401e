"""Numbers as text, for the diagnostics' sentences and for reports."""

from math import isinf, isnan

MISSING = "–"
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def number(value: float, digits: int = 3) -> str:
    """A number to `digits` significant digits, though never rounded above its units."""
    if isnan(value):
        return MISSING
    if isinf(value):
        return "∞" if value > 0 else "−∞"
    if value == 0:
        return "0"
    mantissa, power = f"{value:.{digits - 1}e}".split("e")
    exponent = int(power)
    if -4 <= exponent < 7:
        return fixed(value, max(0, digits - 1 - exponent))
    return f"{mantissa.replace('-', '−')}×10{str(exponent).translate(_SUPERSCRIPTS)}"


def fixed(value: float, decimals: int = 3) -> str:
    """A number to a fixed count of decimals, for quantities without units."""
    if isnan(value) or isinf(value):
        return number(value)
    return f"{value:z,.{decimals}f}".replace("-", "−")


def percent(share: float, decimals: int = 0) -> str:
    """A share as a percentage. Only exactly nothing reads 0%, and only exactly all 100%."""
    if isnan(share):
        return MISSING
    step = 10.0**-decimals
    text = fixed(100 * share, decimals)
    if share > 1e-12 and text == fixed(0, decimals):
        return f"<{fixed(step, decimals)}%"
    if share < 1 - 1e-12 and text == fixed(100, decimals):
        return f">{fixed(100 - step, decimals)}%"
    return f"{text}%"
