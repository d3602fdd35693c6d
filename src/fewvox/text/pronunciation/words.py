"""Words and their pronunciations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product


@dataclass(frozen=True, slots=True)
class Pronunciation:
    """One way to say a word: normalised IPA `phones`, and the user's own symbol for each in `labels`."""

    phones: tuple[str, ...]
    labels: tuple[str, ...]
    log_probability: float


@dataclass(frozen=True, slots=True)
class Word:
    """A word as the user spelled it. With no pronunciations it is unknown, unless it is noise."""

    label: str
    pronunciations: tuple[Pronunciation, ...]
    noise: bool


def weighted(variants: Iterable[Pronunciation], log_weight: float) -> list[Pronunciation]:
    return [replace(variant, log_probability=variant.log_probability + log_weight) for variant in variants]


def in_sequence(parts: Sequence[Sequence[Pronunciation]], most: int) -> list[Pronunciation]:
    """Up to `most` ways to say the parts one after another. Empty if a part has no pronunciation."""
    return [
        Pronunciation(
            tuple(phone for part in choice for phone in part.phones),
            tuple(label for part in choice for label in part.labels),
            sum(part.log_probability for part in choice),
        )
        for choice in islice(product(*parts), most)
    ]


def ranked(variants: Iterable[Pronunciation]) -> tuple[Pronunciation, ...]:
    """The distinct variants, best first and scaled so that the best has log probability 0."""
    distinct: dict[tuple[str, ...], Pronunciation] = {}
    for variant in sorted(variants, key=lambda variant: -variant.log_probability):
        if variant.phones:
            distinct.setdefault(variant.phones, variant)
    kept = tuple(distinct.values())
    if not kept or kept[0].log_probability == 0:
        return kept
    return tuple(Pronunciation(v.phones, v.labels, v.log_probability - kept[0].log_probability) for v in kept)
