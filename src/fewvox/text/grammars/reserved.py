"""The words and tags of a network that mean something to fewvox itself.

Each starts with a tab, as no word or tag of a user's can.
"""

import json
import math
from typing import TypeAlias

import regex

Value: TypeAlias = bool | int | float | str

# Words.
AS_WRITTEN = "\tas written "
"""Followed by words whose labels keep their digits and signs, such as a number of a range."""
WILDCARD = "\twildcard"

# Tags.
RULE = "\trule "
"""Followed by the name of the public rule that matched."""
CAPTURE = "\tcapture"
"""Where the words start that the next unpaired tag of the form `name=` takes as its value."""

_SLOT = regex.compile(r"(?s)([^\W\d][\w.-]*)\s*=\s*(.*)")


def as_slot(tag: str) -> tuple[str, str] | None:
    """The name and the written value of a tag such as `state=on`. The value of `room=` is empty."""
    return (match[1], match[2]) if (match := _SLOT.fullmatch(tag)) else None


def typed(text: str) -> Value:
    """A number, `true`, `false` or a quoted string as JSON reads it. Anything else is the text itself."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return value if isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)) else text
