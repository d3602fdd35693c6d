"""Recognizing files, folders and corpora."""

import json
import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TextIO, Unpack

from fewvox import outputs, progress, store
from fewvox.errors import InputError
from fewvox.files import PathLike
from fewvox.formats.corpus import find_recordings
from fewvox.formats.records import Corpus, Utterance
from fewvox.formats.results import results_origin, write_lines, write_results
from fewvox.language.acoustic.clips import Clip, analyse, batches, processes_for
from fewvox.language.acoustic.model import DEFAULT, ModelLike, SpeechModel, as_model
from fewvox.language.recognition import enrolment
from fewvox.language.recognition.enrolment import Examples
from fewvox.language.recognition.grammar import Form, Grammar
from fewvox.language.recognition.recognizer import Recognizer
from fewvox.language.recognition.results import Recognition
from fewvox.language.sources import Sources, choose, files_of
from fewvox.outcomes import Outcome, tally
from fewvox.parallel import Jobs, ordered_map
from fewvox.text.pronunciation import Pronouncer
from fewvox.workspace import workspace


@dataclass(frozen=True)
class RecognitionResult:
    results: tuple[tuple[Utterance, Recognition], ...]
    """One for each input that could be read."""
    outcomes: tuple[Outcome, ...]

    def rows(self) -> list[tuple[str, Recognition]]:
        """Each result with the `path` that names it in a table."""
        return [(utterance.cell, recognition) for utterance, recognition in self.results]

    def __repr__(self) -> str:
        matched = sum(bool(recognition) for _, recognition in self.results)
        return f"<RecognitionResult: {matched} matched; {tally(self.outcomes)}>"


def write_rows(
    rows: Iterable[tuple[str, Recognition]], file: PathLike | TextIO, *, as_json: bool = False, overwrite: bool = False
) -> None:
    """Write a table, or a JSON object a line with word times, tags, slots and the n best."""
    if as_json:
        lines = (json.dumps({"path": path, **asdict(heard)}, ensure_ascii=False) for path, heard in rows)
        write_lines(lines, file, overwrite=overwrite)
    else:
        write_results(((path, heard.text, heard.confidence) for path, heard in rows), file, overwrite=overwrite)


def pronouncer_for(
    model: SpeechModel, enrol: Examples | None, encoding: str, sources: Sources, *, required: bool = True
) -> Pronouncer:
    """Enrolled words win, then come the `sources`, and then what the model remembers."""
    pronouncer = choose(model, encoding, sources, required=required and not enrol)
    return enrolment.enrol(enrol, model, pronouncer) if enrol else pronouncer


def listen_for(
    model: SpeechModel,
    *,
    words: PathLike | Iterable[str] | None = None,
    grammar: Grammar | PathLike | None = None,
    lm: PathLike | None = None,
    phones: bool = False,
    order: int = 3,
    enrol: Examples | None = None,
    encoding: str = "utf-8",
    **sources: Unpack[Sources],
) -> Grammar:
    """The grammar that exactly one of these names.

    words: a file with a word or phrase on each line, or a list of them.
    grammar: a `Grammar`, a JSGF file, or a file that `Grammar.save` wrote.
    enrol: recordings that stand in for the spelling of some words.
    """
    if sum(choice is not None for choice in (words, grammar, lm)) + phones != 1:
        raise InputError("Say what to listen for, with exactly one of `words=`, `grammar=`, `lm=` and `phones=True`.")
    if phones or isinstance(grammar, Grammar) or (grammar is not None and Grammar.is_saved(grammar)):
        if given := [name for name, value in {**sources, "enrol": enrol}.items() if value]:
            raise InputError(f"Phones and ready-made grammars are already pronounced. Leave out `{given[0]}=`.")
        return grammar if isinstance(grammar, Grammar) else Grammar.load(grammar) if grammar else Grammar.phones(model)
    pronouncer = pronouncer_for(model, enrol, encoding, sources)
    if words is not None and not isinstance(words, str | os.PathLike):
        read = Grammar.from_words(words, pronouncer)
    else:
        files: dict[Form, PathLike | None] = {"words": words, "jsgf": grammar, "lm": lm}
        form, path = next((form, path) for form, path in files.items() if path is not None)
        read = Grammar.read(path, form, pronouncer, order=order, encoding=encoding)
    if enrol:
        enrolment.note_unused(enrol, [read])
    if read.left_out:
        message = "note: these words have no pronunciation, so they cannot be heard: %s"
        logging.getLogger("fewvox").warning(message, " ".join(read.left_out))
    return read


def recognize(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    model: ModelLike = DEFAULT,
    encoder: PathLike | None = None,
    words: PathLike | Iterable[str] | None = None,
    grammar: Grammar | PathLike | None = None,
    lm: PathLike | None = None,
    phones: bool = False,
    order: int = 3,
    enrol: Examples | None = None,
    reject: bool = True,
    threshold: float | None = None,
    alternatives: int = 1,
    as_json: bool = False,
    save_grammar: PathLike | None = None,
    overwrite: bool = False,
    tier: str | Sequence[str] | None = None,
    encoding: str = "utf-8",
    jobs: Jobs = None,
    **sources: Unpack[Sources],
) -> RecognitionResult:
    """Recognize each recording as one utterance, and write the table of results to `output`.

    order: that of the n-grams to count, if `lm` is plain text.
    enrol: recordings that stand in for the spelling of some words, as `fewvox.enrol` takes them.
    threshold: the confidence under which a word list or a JSGF grammar gives no match; by default 0.5.
    as_json: in place of the table, write a JSON object a line, with word times, tags, slots and the n best.
    save_grammar: where to keep the pronounced grammar, to deploy. There need then be no `inputs`.
    overwrite: replace outputs that fewvox did not write, or that have been edited since.
    """
    loaded, corpus = as_model(model, encoder), find_recordings(inputs, tier=tier, encoding=encoding)
    named = [path for path in (model, words, grammar, lm) if isinstance(path, str | Path)]
    named += map(Path, enrolment.files_to_enrol(enrol))
    if output and save_grammar and Path(output).resolve() == Path(save_grammar).resolve():
        raise InputError(f"The results and the grammar cannot both go to {output}. Give each its own path.")
    for path, origin in (output, results_origin), (save_grammar, store.model_origin):
        if path:
            outputs.check([path], [*corpus.files, *named, *files_of(sources)], overwrite=overwrite, origin=origin)
    grammar = listen_for(
        loaded,
        words=words,
        grammar=grammar,
        lm=lm,
        phones=phones,
        order=order,
        enrol=enrol,
        encoding=encoding,
        **sources,
    )
    if save_grammar:
        grammar.save(save_grammar, overwrite=overwrite)
        if not (corpus.utterances or output):
            return RecognitionResult((), corpus.problems)
    recognizer = Recognizer(loaded, grammar, reject=reject, threshold=threshold, alternatives=alternatives)
    result = recognize_corpus(recognizer, corpus, jobs=jobs)
    if output:
        outputs.deliver(output, partial(write_rows, result.rows(), as_json=as_json, overwrite=overwrite))
    return result


def recognize_corpus(recognizer: Recognizer, corpus: Corpus, *, jobs: Jobs = None) -> RecognitionResult:
    with workspace(jobs, processes_for(recognizer.model.codebook, corpus.utterances)) as (executor, folder):
        analysed = analyse(
            corpus.utterances,
            folder,
            executor,
            recognizer.model.codebook.front_end,
            silence_fails=not recognizer.reject,
        )
        clips = [clip for clip in analysed if isinstance(clip, Clip)]
        groups = batches(clips)
        heard = progress.track(ordered_map(executor, partial(_decode, recognizer), groups), "Recognizing", len(groups))
        found = dict(zip(clips, chain.from_iterable(heard), strict=True))
    results, outcomes = [], list(corpus.problems)
    for utterance, clip in zip(corpus.utterances, analysed, strict=True):
        outcomes.append(clip if isinstance(clip, Outcome) else Outcome(utterance.label))
        if outcomes[-1].status == "done":
            results.append((utterance, found[clip] if isinstance(clip, Clip) else Recognition()))
    return RecognitionResult(tuple(results), tuple(outcomes))


def _decode(recognizer: Recognizer, clips: Sequence[Clip]) -> list[Recognition]:
    return [recognizer.decode(clip.score_blocks(recognizer.model.codebook), clip.frames, clip.start) for clip in clips]
