"""Words and their pronunciations."""

from collections.abc import Iterable
from dataclasses import dataclass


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
