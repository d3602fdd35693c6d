import numpy as np
import pytest

import fewvox
from tests.speech import RATE, hiss, sentence, write


def joined(folder, numbers, untranscribed=(), unspoken=()):
    """Align sentences in a row. Returns the result, and each word that should be found with its sentence's times."""
    pieces, lines, expected, split = [], [], [], fewvox.Pronouncer().split
    for place, number in enumerate(numbers):
        samples, text = sentence(number)
        start = sum(map(len, pieces)) / RATE
        pieces += [] if place in unspoken else [samples]
        lines += [] if place in untranscribed else [text]
        if place not in (*untranscribed, *unspoken):
            expected += [(word, start, start + len(samples) / RATE) for word in split(text)]
    return fewvox.align(write(folder, "long", np.concatenate(pieces), "\n".join(lines)), language="en-us"), expected


@pytest.mark.parametrize(
    ("numbers", "untranscribed", "unspoken"),
    [
        (range(1, 11), (), ()),
        (range(1, 13), (3,), (8,)),
        ([*range(1, 11), 11, 12, *range(1, 11), 13, *range(1, 11)], (10, 11), (22,)),
        ([1, 2, 2, 2, 3, 4, 12, 5, 6, 7, 8, 9, 10, 11, 12, 13, 1, 2, 3, 4], (6,), ()),
        ([*range(1, 14), *range(1, 9)], (0, 20), ()),
    ],
    ids=["clean", "short", "repeated", "gap that is said again later", "gaps at the ends"],
)
def test_words_stay_in_their_sentences_and_the_rest_is_reported(tmp_path, numbers, untranscribed, unspoken):
    result, expected = joined(tmp_path, numbers, untranscribed, unspoken)
    (outcome,), words = result.outcomes, result.alignments[0].words
    assert [word.label for word in words] == [label for label, _, _ in expected]
    assert all(start - 0.1 < w.start < w.end < end + 0.1 for w, (_, start, end) in zip(words, expected, strict=True))
    assert outcome.status == ("doubtful" if unspoken else "done")
    assert ("Untranscribed" in outcome.reason, "not heard" in outcome.reason) == (bool(untranscribed), bool(unspoken))


def test_a_speaker_30_db_under_the_other_is_found(tmp_path):
    turns = [sentence(number, "john" if number % 2 else "ljspeech") for number in range(1, 11)]
    samples = np.concatenate([np.append(x, hiss(0.5)) * (0.03 if n % 2 else 1) for n, (x, _) in enumerate(turns)])
    result = fewvox.align(write(tmp_path, "long", samples, " ".join(text for _, text in turns)), language="en-us")
    assert (result.outcomes[0].status, result.outcomes[0].reason) == ("done", "")


def test_half_a_transcript_is_doubtful(tmp_path):
    assert joined(tmp_path, range(1, 11), range(5, 10))[0].outcomes[0].status == "doubtful"


def test_another_recordings_transcript_is_not_trusted(tmp_path):
    result, _ = joined(tmp_path, range(1, 14), range(9), range(9, 13))
    assert result.outcomes[0].status != "done"
    assert sum(len(alignment.words) for alignment in result.alignments) < 8


def test_a_passage_is_found_in_a_whole_book(tmp_path):
    filler = " ".join(np.random.default_rng(0).choice("zebra quantum jovial sphinx oblique".split(), 20_000))
    samples, lines = zip(*map(sentence, range(1, 11)), strict=True)
    corpus = write(tmp_path, "long", np.concatenate(samples), " ".join([filler, *lines, filler]))
    found = [word.label for word in fewvox.align(corpus, language="en-us").alignments[0].words]
    assert " ".join(fewvox.Pronouncer().split(" ".join(lines))) in " ".join(found)
    assert sum(label in filler.split() for label in found) < 5
