"""The words and tags of a network that mean something to fewvox itself.

Each starts with a tab, as no word or tag of a user's can.
"""

import json
import math
from typing import TypeAlias

import regex

Value: TypeAlias = bool | int | float | str

# Words.
NUMBER = "\tnumber "
"""Followed by the number in digits."""
WILDCARD = "\twildcard"

# Tags.
RULE = "\trule "
"""Followed by the name of the public rule that matched."""
CAPTURE = "\tcapture"
"""Where the words start that the next unpaired tag of the form `name=` takes as its value."""
JOINED = "\tjoined"
"""Its word is written with no space before it, as in `10%`."""

_SLOT = regex.compile(r"(?s)([^\W\d][\w.-]*)\s*=\s*(.*)")


def is_reserved(word_or_tag: str) -> bool:
    return word_or_tag.startswith("\t")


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
