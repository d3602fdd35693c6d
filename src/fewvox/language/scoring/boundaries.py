"""Scoring alignments against reference boundaries."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from fewvox.errors import InputError
from fewvox.files import PathLike, walk
from fewvox.formats.annotations.tiers import read_phones
from fewvox.formats.corpora.folders import ANNOTATED
from fewvox.formats.records import Interval
from fewvox.formats.results import match_paths, unmatched
from fewvox.language.error_rates import numbered
from fewvox.outcomes import Outcome, tally
from fewvox.text.symbols import phone_key


@dataclass(frozen=True)
class BoundaryScore:
    """A boundary that the hypothesis lacks is a miss in the shares, and is left out of the mean."""

    boundaries: int
    missing: int
    within_10_percent: float
    within_20_percent: float
    within_50_percent: float
    mean_ms: float
    outcomes: tuple[Outcome, ...]

    def __repr__(self) -> str:
        figures = f"{self.within_20_percent:.1f}% within 20 ms, mean {self.mean_ms:.1f} ms"
        return f"<BoundaryScore: {figures}; {tally(self.outcomes)}>"


def score_boundaries(hypothesis: PathLike, reference: PathLike, *, encoding: str = "utf-8") -> BoundaryScore:
    """Compare the phone tiers of two folders of TextGrid or ELAN files, or of two such files.

    The boundaries are the start of each reference phone, and its end where a pause follows.
    """
    found, wanted = _annotations(Path(hypothesis)), _annotations(Path(reference))
    matches = match_paths(list(found), list(wanted))
    if Path(hypothesis).is_file() and Path(reference).is_file():
        matches = [0]
    paths = list(found.values())
    errors: list[float] = []
    outcomes = []
    for (name, path), match in zip(wanted.items(), matches, strict=True):
        try:
            truth = read_phones(path, encoding)
        except InputError as error:
            outcomes.append(Outcome(name, "failed", str(error)))
            continue
        guess, reason = {}, "It has no hypothesis, so its boundaries count as misses."
        try:
            if match is not None:
                guess, reason = read_phones(paths[match], encoding), ""
        except InputError as error:
            reason = f"Its boundaries count as misses. {error}"
        if len(truth) == len(guess) == 1:
            guess = dict(zip(truth, guess.values(), strict=True))
        own = [error for speaker in truth for error in _boundary_errors(guess.get(speaker, ()), truth[speaker])]
        if not reason and np.isinf(own).any():
            reason = f"The phones differ, so {np.isinf(own).sum()} of its boundaries count as misses."
        errors += own
        outcomes.append(Outcome(name, "doubtful" if reason else "done", reason))
    outcomes += unmatched(list(found), matches)
    # Rounding to 10 µs keeps an error of exactly 20 ms within 20 ms.
    milliseconds = np.round(1000 * np.array(errors), 2)
    paired = milliseconds[np.isfinite(milliseconds)]
    if not len(paired):
        first = f"{outcomes[0].name}: {outcomes[0].reason}"
        raise InputError(f"No phones of {hypothesis} pair with those of {reference}. {first}")
    within_10, within_20, within_50 = (100 * float(np.mean(milliseconds <= limit)) for limit in (10, 20, 50))
    missing = len(errors) - len(paired)
    return BoundaryScore(len(errors), missing, within_10, within_20, within_50, float(paired.mean()), tuple(outcomes))


def _annotations(path: Path) -> dict[str, Path]:
    """Annotation files by their name below `path`. A TextGrid wins over an ELAN file of the same name."""
    files, root = (walk(path), path) if path.is_dir() else ([path], path.parent)
    found: dict[str, Path] = {}
    for suffix in ANNOTATED:
        for file in files:
            if file.suffix.lower() == suffix:
                found.setdefault(file.relative_to(root).with_suffix("").as_posix(), file)
    if not found:
        raise InputError(
            f"{path} has no TextGrid or ELAN files. Give two folders of them, or recognize's table and a corpus."
        )
    return found


def _boundary_errors(guess: Sequence[Interval], truth: Sequence[Interval]) -> Iterator[float]:
    """Seconds of error at each boundary of `truth`, and infinity where its phone has no partner."""
    partners = dict(enumerate(guess))
    if len(guess) != len(truth):
        labels = numbered(*([phone_key(phone.label.strip()) for phone in phones] for phones in (truth, guess)))
        runs = (run for run in Levenshtein.opcodes(*labels) if run.tag in ("equal", "replace"))
        partners = {r.src_start + n: guess[r.dest_start + n] for r in runs for n in range(r.src_end - r.src_start)}
    for index, phone in enumerate(truth):
        partner = partners.get(index)
        yield abs(partner.start - phone.start) if partner else np.inf
        if index + 1 == len(truth) or truth[index + 1].start - phone.end > 1e-4:
            yield abs(partner.end - phone.end) if partner else np.inf
