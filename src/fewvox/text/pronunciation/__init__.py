"""From text to words and their phones, by lexicon, spelling rules, IPA or eSpeak NG."""

from fewvox.text.pronunciation.pronouncer import Pronouncer
from fewvox.text.pronunciation.words import Pronunciation, Word

__all__ = ["Pronouncer", "Pronunciation", "Word"]
