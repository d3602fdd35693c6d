"""Small random changes to text, XML, bytes, JSON data and arrays."""

import copy
import math
import re
from xml.etree import ElementTree

import numpy as np

PIECES = [
    *" \t\n\r\0\x01\x0b\x1c\x85\u00a0\u200d\u2028\ufeff\u0301\u0361\u0327",
    *",;:#\"'’/\\|*+=-_.!&%$^?~()[]<>{}012aceAʃʰˈ˥жΣ中²٣İß",
    *r"sil word ipa words phones AH0 <s> </s> <NULL> <VOID> NULL public import \end\ \2-grams: ;;; -> -->".split(),
    *"0.5 2.5 -1 -99 nan 1e999 1e-300 99999999 .. ../ 1..9 ts1 ts2 a1 a5 &#1; &#xd800; null true [] {} *a &a".split(),
    *("", "::v::", "A - words", "\\ud800", "9" * 30, "9" * 5000, "x" * 5000, '"' * 5001, "(" * 2000, "[" * 2000),
]
VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    3,
    4,
    64,
    4000,
    384_000,
    2**31,
    10**30,
    10**400,
    0.5,
    1e-320,
    1e300,
    math.nan,
    math.inf,
]
VALUES += ["", " ", "2", "a b", "\0", "\ud800", [], [[]], [0], ["a"], {}, {"a": 1}]


_NUMBERS = "-1 0 1 2 3 64 4000 2147483648 0.5 1e30".split()


def mutate(text, rng):
    """Tokens or characters are replaced, copied from elsewhere, repeated or deleted."""
    tokens = re.findall(rng.choice([r"[\w.]+|.", r"[\w.]+|.", r".", r"<[^<>]*>|[^<\n]+|."]), text, re.DOTALL)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, other = (rng.randrange(len(tokens) + 1) for _ in range(2))
        length = rng.choice([0, 1, 1, 1, 3, 20])
        copied = tokens[other : other + max(1, length)]
        repeated = tokens[at : at + length] * rng.choice([2, 2, 3, 30])
        any_character = chr(rng.choice([rng.randrange(0xD800), rng.randrange(0xE000, 0x20000)]))
        scraps = rng.choices(PIECES, k=rng.choice([1, 1, 3]))
        tokens[at : at + length] = rng.choice([scraps, scraps, [any_character], copied, repeated, []])
    return "".join(tokens)


def mutate_xml(text, rng):
    """Mostly a change that leaves the document well formed, since the XML parser would refuse any other."""
    if rng.random() < 0.15:
        return mutate(text, rng)
    root = ElementTree.fromstring(text)
    for _ in range(rng.choice([1, 1, 2, 5])):
        element, other = rng.choices(list(root.iter()), k=2)
        at = rng.randrange(len(element) + 1)
        match rng.randrange(6):
            case 0 | 1 if keys := element.keys() + other.keys():
                value = element.get(key := rng.choice(keys), "1")
                element.set(key, rng.choice([mutate(value, rng), other.get(key, ""), rng.choice(_NUMBERS)]))
            case 2 if element.attrib:
                del element.attrib[rng.choice(element.keys())]
            case 3:
                element[at : at + rng.randrange(2)] = [copy.deepcopy(other) for _ in range(rng.randrange(3))]
            case 4:
                element.tag = other.tag
            case _:
                element = rng.choice([each for each in root.iter() if each.text] or [element])
                element.text = mutate(element.text or "", rng)
    return ElementTree.tostring(root, "unicode")


def mutate_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, length = rng.randrange(len(data) + 1), rng.choice([1, 1, 1, 2, 4])
        small = bytes([rng.randrange(16)])
        data[at : at + length] = rng.choice([rng.randbytes(length), bytes(length), b"\xff" * length, small, b""])
    return bytes(data)


def mutate_data(data, rng):
    """One value, at any depth of these dicts and lists, is changed or removed."""
    if isinstance(data, dict | list | tuple) and data and rng.random() < 0.9:
        data = copy.copy(data) if isinstance(data, dict) else list(data)
        key = rng.choice(list(data)) if isinstance(data, dict) else rng.randrange(len(data))
        if rng.random() < 0.1:
            del data[key]
        else:
            data[key] = mutate_data(data[key], rng)
        return data
    if isinstance(data, np.ndarray):
        return _mutate_array(data, rng)
    if isinstance(data, str) and rng.random() < 0.6:
        return mutate(data, rng)
    if isinstance(data, int | float) and rng.random() < 0.5:
        return rng.choice([data + 1, data - 1, -data, data * 2, data * 1000])
    return rng.choice(VALUES)


def _mutate_array(array, rng):
    array = np.atleast_1d(array).copy()
    if not array.size or rng.random() < 0.3:
        kind = rng.choice([np.float16, np.float64, np.int64, np.uint8, bool])
        twice = np.concatenate([array, array])
        return rng.choice([array[:0], array[1:], array[..., 1:], array[None], array.T, twice, array.astype(kind)])
    where = rng.choice([slice(None), rng.randrange(array.size)])
    array.flat[where] = np.array(rng.choice([0, 1, -1, 2, 50, -50, 6e4, -6e4, 1e30, 1e-30])).astype(array.dtype)
    return array
