import pytest

from fewvox.errors import InputError
from fewvox.language.scoring.check import check
from fewvox.text.pronunciation import Pronouncer
from tests.formats.samples import make


@pytest.fixture
def corpus(tmp_path):
    files = {"s/a.wav": 2, "s/a.lab": "Pa pa, pa ta [noise] paß", "t/a.wav": 1, "t/a.lab": "pa tap Tap"}
    files |= {"t/broken.wav": "text", "t/broken.lab": "pa", "t/short.wav": 0.2, "t/short.lab": "pa " * 30}
    return make(tmp_path / "c", files | {"t/mute.wav": 1, "lexicon.txt": "pa\tp a\nta\tt a\n"})


def test_a_corpus_is_summed_up_and_its_faults_named(corpus):
    result = check(corpus, lexicon=corpus / "lexicon.txt")
    assert (result.utterances, result.speakers, result.minutes) == (2, 2, 0.05)
    assert (result.words, result.distinct_words) == (8, 4)
    assert [(tally.label, tally.count) for tally in result.unknown_words] == [("tap", 2), ("paß", 1)]
    assert [(tally.label, tally.note) for tally in result.unknown_symbols] == [("ß", "paß")]
    assert [(tally.label, tally.count) for tally in result.rare_phones] == [("a", 5), ("p", 4), ("t", 1)]
    assert {o.name for o in result.outcomes if o.status == "failed"} == {"t/broken", "t/short", "t/mute"}


def test_the_lexicon_is_written_for_use_and_never_over_a_corrected_one(corpus, tmp_path):
    check(corpus, lexicon=corpus / "lexicon.txt", ipa=True, write_lexicon=tmp_path / "new.tsv")
    (word,) = Pronouncer.create(lexicon=tmp_path / "new.tsv").transcribe("tap")
    assert word.pronunciations[0].phones == ("t", "a", "p")
    (tmp_path / "new.tsv").write_text("tap\tt a b\n")
    for path in tmp_path / "new.tsv", corpus / "s/a.lab":
        with pytest.raises(InputError):
            check(corpus, ipa=True, write_lexicon=path)


def test_audio_is_checked_without_pronunciations(corpus):
    result = check(corpus)
    assert (result.pronounced, result.utterances, result.unknown_words) == (False, 2, ())
