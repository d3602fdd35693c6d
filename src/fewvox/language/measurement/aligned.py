"""Gathering the words and phones that a corpus already has, beside its recordings or in another folder."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.formats.annotations.annotated import Files
from fewvox.formats.annotations.corrections import attach
from fewvox.formats.annotations.doubts import doubt_tier
from fewvox.formats.annotations.output import on_separate_tiers, output_path
from fewvox.formats.annotations.provenance import Version
from fewvox.formats.annotations.tiers import labelled
from fewvox.formats.annotations.transcripts import utterances_in
from fewvox.formats.records import MAX_SECONDS, Corpus, Interval, Utterance, by_recording
from fewvox.language.screening.channels import EVERY_TIER, Channels, on_own_channels
from fewvox.outcomes import Outcome

Doubts: TypeAlias = Mapping[tuple[str, str], tuple[Interval, ...]]
"""The tiers of doubts, by their recording and the NAME in `NAME - words`."""


def with_phones(corpus: Corpus, folder: PathLike | None, encoding: str) -> tuple[Corpus, Doubts]:
    """The corpus with all the phones of its files, and of the aligner's output `folder` if there is one."""
    if folder is not None and not Path(folder).is_dir():
        raise InputError(f"There is no folder at {folder}. Give `aligned=` the folder that the aligner wrote.")
    utterances, problems, files = list[Utterance](), list(corpus.problems), list(corpus.files)
    doubts: dict[tuple[str, str], tuple[Interval, ...]] = {}
    for name, own in by_recording(corpus.utterances).items():
        try:
            if folder is None:
                versions = [Version.read(own[0].annotation, own[0].audio, encoding)] if own[0].annotation else []
                own = [_with_own_speaker(utterance) for utterance in own]
            else:
                own, versions = _from_folder(own, output_path(name, folder), encoding)
            if versions and versions[0].pairs and len({line.speaker for line in own[0].lines}) > 1:
                # A typed dialogue has no times, so its turns are those that the aligner found.
                whole = replace(own[0], text="", lines=(), annotation=versions[0].path)
                own = attach(utterances_in(versions[0].annotation, whole).utterances, versions)
        except InputError as error:
            problems.append(Outcome(name, "failed", str(error)))
            continue
        files += (version.path for version in versions)
        tiers = {tier.name: labelled(tier).intervals for version in versions[:1] for tier in version.annotation.tiers}
        doubts |= {(name, u.tier): tiers.get(doubt_tier(u.tier), ()) for u in own}
        if versions and (record := versions[0].record) and record.audio_change(own[0].audio) == "length":
            note = f"The recording is not as long as it was, so the phones in {versions[0].path} were not used."
            utterances += (u if u.kept else replace(u, words=(), phones=(), note=note) for u in own)
        else:
            utterances += [*own, *(_outside(own, versions[0]) if versions else ())]
    return replace(corpus, utterances=tuple(utterances), problems=tuple(problems), files=tuple(files)), doubts


def on_their_channels(utterances: Sequence[Utterance], given: Channels, executor: Executor) -> list[Utterance]:
    """Aligned utterances, each on its tier's channel. Annotations do not keep that, so it is found by levels.

    Levels tell a speaker from a microphone's gain only where there are several tiers. A lone tier keeps the mix.
    """
    lone = {name for name, own in by_recording(utterances).items() if len({u.tier for u in own}) == 1}
    compared = [u for u in utterances if u.name not in lone]
    named = [u for u in utterances if given.keys() & {u.tier, u.transcript_tier, EVERY_TIER}]
    chosen: dict[Utterance, Utterance] = {}
    for some, channels in (compared, {}), (named, given):  # A named tier still shows the gains for the others.
        chosen |= zip(some, on_own_channels(some, channels, lambda _: {}, executor), strict=True)
    return [chosen.get(utterance, utterance) for utterance in utterances]


def _with_own_speaker(utterance: Utterance) -> Utterance:
    """At the top of an output folder, the speaker is the recording's folder and not the output's."""
    if "/" in utterance.name or utterance.tier or not utterance.annotation:
        return utterance
    return replace(utterance, speaker=utterance.audio.parent.resolve().name)


def _from_folder(given: Sequence[Utterance], path: Path, encoding: str) -> tuple[list[Utterance], list[Version]]:
    """A recording's utterances with the phones at `path`, in any format, and the files that were read for them."""
    files = Files.read(on_separate_tiers(given), path, encoding)
    if not files.target and path.is_file():
        Version.read(path, given[0].audio)  # If it is damaged, this says how.
    versions = [version for version in (files.target, *files.siblings, files.source) if version]
    if not (utterances := files.utterances()):
        raise InputError(f"Its whole transcript was deleted in {path.parent}. Remove its files there.")
    # The Montreal Forced Aligner leaves the speaker out of the tiers' names where a file has only one.
    if len({u.tier for u in utterances}) == 1 and versions and versions[0].pairs.keys() == {""}:
        utterances = attach((replace(utterance, tier="") for utterance in utterances), versions)
    return utterances, versions


def _outside(utterances: Sequence[Utterance], version: Version) -> Iterator[Utterance]:
    """For each speaker, one more utterance with any phones that lie outside the transcript's intervals."""
    tiers = defaultdict(list)
    for utterance in utterances:
        tiers[utterance.tier].append(utterance)
    for name, own in tiers.items():
        everything = version.holds(name, -MAX_SECONDS, None)
        rest = everything.without(*(everything.within(u.start, u.end) for u in own))
        if rest.phones:
            start, end = max(0.0, rest.phones[0].start), rest.phones[-1].end
            like = replace(own[0], corrected=False, imported=True, stale=False, note="")
            yield replace(like, text="", start=start, end=end, words=rest.words, phones=rest.phones)
