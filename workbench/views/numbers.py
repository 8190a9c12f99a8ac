"""Numbers as a table shows them, at any magnitude."""

import math

ABSENT = "–"


def number(value: float, digits: int = 4) -> str:
    """`digits` significant figures, with their trailing zeros."""
    if math.isnan(value):
        return ABSENT
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if value == 0:
        return "0"
    if 1e-3 <= abs(value) < 10 ** max(digits, 6):
        return f"{value:.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{mantissa}e{int(exponent)}"


def resolved(value: float, scale: float) -> str:
    """Four figures, or as many as it takes to show a tenth of `scale`."""
    ratio = abs(value) / scale if scale > 0 and math.isfinite(value) else 0.0
    return number(value, min(max(4, math.ceil(math.log10(max(ratio, 1))) + 2), 16))


def fixed(value: float, decimals: int) -> str:
    """A set number of decimals, unless that would be absurdly long."""
    return f"{value:.{decimals}f}" if abs(value) < 1e9 else number(value)
