"""PsychoPy and jsPsych write a single value as a list of one, such as `[0.612]` or `['f']`. It is never evaluated."""

import re

from specc.data.spelling import NUMBER, SPACE_BAR

_TEXT = "|".join(rf"u?{quote}(?:[^{quote}\\]|\\\\)*{quote}" for quote in "'\"")
# Atomic, or a long list that fails at its end would be tried again in every way that its digits can be divided.
_ITEM = rf"(?>(?:np\.\w+\()?(?:{NUMBER}|None|True|False|nan|true|false|null|{_TEXT})\)?)"
_ONE = re.compile(rf"\[\s*({_ITEM})\s*\]")
_SEVERAL = re.compile(rf"\[\s*{_ITEM}(?:\s*,\s*{_ITEM}|\s+{_ITEM})+\s*\]")
_LONGEST = 10_000  # letters; a mouse's path is no list of key presses


def only_item(text: str) -> str | None:
    """None unless the text is a list of one. Brackets around a bare word, as in the phone `[a]`, make no list."""
    found = _ONE.fullmatch(text) if text.startswith("[") and len(text) < _LONGEST else None
    if not found:
        return None
    item = found[1].partition("(")[2].removesuffix(")") if found[1].startswith("np.") else found[1]
    if item in ("' '", '" "'):
        return SPACE_BAR
    return item.removeprefix("u")[1:-1].replace("\\\\", "\\") if item.endswith(("'", '"')) else item


def has_several_items(text: str) -> bool:
    return text.startswith("[") and len(text) < _LONGEST and _SEVERAL.fullmatch(text) is not None
