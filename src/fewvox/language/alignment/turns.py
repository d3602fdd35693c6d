"""Finding when each speaker's turn is, where a transcript labels its speakers and does not time them exactly.

The whole text is aligned once, and is cut between the turns. Each turn is then an utterance like any other.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from rapidfuzz.distance import Levenshtein

from fewvox.formats.annotations.corrections import attach
from fewvox.formats.annotations.provenance import Version
from fewvox.formats.records import Alignment, Corpus, Interval, Line, Utterance
from fewvox.formats.transcripts.reading import as_utterance
from fewvox.language.acoustic.clips import processes_for
from fewvox.language.acoustic.model import SpeechModel
from fewvox.language.alignment.intervals import time_items
from fewvox.language.screening.channels import Channels
from fewvox.language.screening.corpus import screen_corpus
from fewvox.outcomes import Outcome
from fewvox.parallel import Jobs
from fewvox.text.pronunciation import Pronouncer
from fewvox.workspace import workspace


def divide_turns(
    corpus: Corpus,
    model: SpeechModel,
    pronouncer: Pronouncer,
    *,
    adapt: bool,
    encoding: str,
    jobs: Jobs,
    channels: Channels,
) -> Corpus:
    """The corpus, with an utterance for each turn of those that have several speakers."""
    shared = tuple(u for u in corpus.utterances if len({line.speaker for line in u.lines}) > 1)
    if not shared:
        return corpus
    with workspace(jobs, processes_for(model.codebook, shared)) as (executor, folder):
        speech = screen_corpus(
            Corpus(shared), model, pronouncer, folder, executor, adapt=adapt, fine=True, channels=channels
        )
        items = [item for item in speech.items if item.outcome.status != "failed"]
        timed = dict(zip((i.utterance for i in items), time_items(speech.acoustic, items, executor), strict=True))
    utterances, problems = list[Utterance](), list(corpus.problems)
    for utterance in corpus.utterances:
        if utterance not in timed:  # If it failed, it does so again, and is named then.
            utterances.append(utterance)
            continue
        turns, lost = turns_of(timed[utterance], pronouncer)
        problems += lost
        if utterance.annotation:
            turns = attach(turns, [Version.read(utterance.annotation, utterance.audio, encoding)])
        utterances += turns
    return replace(corpus, utterances=tuple(utterances), problems=tuple(problems))


def turns_of(alignment: Alignment, pronouncer: Pronouncer) -> tuple[list[Utterance], list[Outcome]]:
    """The turns, which meet halfway between their words, and an outcome for each turn of which no word was found."""
    whole = alignment.utterance
    turns = [list(lines) for _, lines in groupby(whole.lines, lambda line: line.speaker)]
    found, lost = [], []
    for lines, (labels, words) in zip(turns, _dealt(turns, alignment.words, pronouncer), strict=True):
        if words:
            found.append((lines, words))
        elif labels:
            name = f"{whole.name} ({lines[0].speaker}: {' '.join(labels[:6])})"
            lost.append(Outcome(name, "failed", "This turn was not found in the recording. Check its text and place."))
    cuts = [round((before[-1].end + after[0].start) / 2, 3) for (_, before), (_, after) in pairwise(found)]
    spans = zip([whole.start, *cuts], [*cuts, whole.end], strict=True)
    return [as_utterance(lines, whole, *span) for (lines, _), span in zip(found, spans, strict=False)], lost


def _dealt(
    turns: Sequence[Sequence[Line]], words: Sequence[Interval], pronouncer: Pronouncer
) -> Iterator[tuple[list[str], list[Interval]]]:
    """Each turn's words, as typed and as aligned. Text that was not found has no intervals."""
    typed = [pronouncer.split(" ".join(line.text.replace("\n", " ") for line in turn)) for turn in turns]
    owners = [index for index, labels in enumerate(typed) for _ in labels]
    dealt: list[list[Interval]] = [[] for _ in turns]
    edits = Levenshtein.opcodes([label for labels in typed for label in labels], [word.label for word in words])
    for at, to, size in edits.as_matching_blocks():
        for owner, word in zip(owners[at : at + size], words[to : to + size], strict=True):
            dealt[owner].append(word)
    return zip(typed, dealt, strict=True)
