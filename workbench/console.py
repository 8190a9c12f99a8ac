"""Text that a terminal can show, and will not obey."""

import re
import sys

# For output in an encoding such as Windows-1252, which has no Greek.
_SPELT_OUT = {
    "✓": "+",
    "✗": "x",
    "–": "-",
    "−": "-",
    "α": "alpha",
    "β": "beta",
    "σ": "sigma",
    "τ": "tau",
    "λ": "lambda",
    "χ": "chi",
    "√": "sqrt ",
    "⁴": "^4",
    "Φ": "Phi",
    "φ": "phi",
    "ᵀ": "'",
    "²": "^2",
    "×": "x",
    "±": "+/-",
    "≤": "<=",
    "≥": ">=",
    "∞": "inf",
    "→": "->",
    "…": "...",
}


def printable(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def legible(text: str) -> str:
    """With the signs that standard output cannot encode spelt out, so that `print` works."""
    if text.isascii():
        return text
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    absent = {
        ord(sign): words
        for sign, words in _SPELT_OUT.items()
        if not sign.encode(encoding, "ignore")
    }
    return text.translate(absent).encode(encoding, "backslashreplace").decode(encoding)


def shorten(text: str, most: int) -> str:
    """Cut from the middle, since names that are long tend to differ at their ends."""
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"
