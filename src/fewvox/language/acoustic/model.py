"""The model that aligns and recognizes, and its file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from fewvox import store
from fewvox.arrays import Bools, Floats
from fewvox.codebooks import KINDS, Codebook
from fewvox.errors import LimitError, ModelError
from fewvox.files import PathLike
from fewvox.hmm.scores import SPECIAL, States
from fewvox.hmm.statistics import STAY_RANGE
from fewvox.hmm.tree import Tree
from fewvox.language.acoustic.calibration import Calibration
from fewvox.language.acoustic.speller import Speller
from fewvox.text.grammars.ngram import BEGIN, END
from fewvox.text.ipa import FEATURE_NAMES, phone_features
from fewvox.text.kneser_ney import count_bigrams
from fewvox.text.pronunciation import Pronouncer
from fewvox.text.pronunciation.storage import from_settings, to_settings

KIND = "speech"
BUILT_IN = ("classic", "compact", "large")
DEFAULT = "compact"
BUILT_IN_FOLDER = Path(__file__).parent / "models"
MAX_POSITIONS = 8
MAX_STATES = 50_000
MAX_PROTOTYPES = 8192
MAX_PHONES = 2000


@dataclass(frozen=True, eq=False, repr=False)
class SpeechModel:
    """A codebook, a tree and the weights of its leaves. Immutable, and safe to share between threads."""

    codebook: Codebook
    tree: Tree
    states: States
    occupancy: Floats
    """(states,): the frames that each state was trained on."""
    feature_names: tuple[str, ...] = FEATURE_NAMES
    """What the tree's questions ask."""
    phones: Mapping[str, Bools] = field(default_factory=dict)
    """The phones trained or adapted on, with the features (2, feature_names) that they had then."""
    pronouncer: Pronouncer = field(default_factory=Pronouncer)
    phone_bigrams: Mapping[tuple[str, str], int] = field(default_factory=dict)
    """How often each phone followed each other one in the adaptation text."""
    history: tuple[str, ...] = ()
    """How the model was made, a step a line."""
    calibration: Calibration | None = None
    """None: that of the built-in model with the same family of codebook serves."""
    speller: Speller | None = None
    """What `transcribe` needs. Only `adapt` with `transcribe=True` makes one."""
    branches: Mapping[str, "SpeechModel"] = field(default_factory=dict)
    """Models for single languages, by their eSpeak NG codes. Each shares most of its network with this one."""
    sentences_in_file: int = field(default=0, init=False)
    """How many sentences the file that it was loaded from spells out. Only files of format 1 hold any."""

    def for_language(self, language: str | None) -> "SpeechModel":
        """The branch for an eSpeak NG code if there is one, and otherwise the model for all languages."""
        if not self.branches:
            return self
        branch = self.branches.get((language or "").lower().replace("_", "-"), self)
        return replace(branch, pronouncer=self.pronouncer, branches={})

    def features(self, phones: Sequence[str]) -> Bools:
        """The answers (phones, 2, features) of the special phones and then of these."""
        if len(phones) > MAX_PHONES:
            raise LimitError(f"The pronunciations use {len(phones):,} different phones; the limit is {MAX_PHONES:,}.")
        table = np.zeros((SPECIAL + len(phones), 2, SPECIAL + len(self.feature_names)), bool)
        table[:SPECIAL, :, :SPECIAL] = np.eye(SPECIAL, dtype=bool)[:, None]
        asked = [SPECIAL + column for column, name in enumerate(self.feature_names) if name in FEATURE_NAMES]
        known = [FEATURE_NAMES.index(name) for name in self.feature_names if name in FEATURE_NAMES]
        for row, phone in zip(table[SPECIAL:], phones, strict=True):
            if phone in self.phones:
                row[:, SPECIAL:] = self.phones[phone]
            else:
                row[:, asked] = phone_features(phone)[:, known]
        return table

    def knowing(self, phones: Sequence[str]) -> Self:
        """With the features of these phones fixed in the model."""
        rows = self.features(phones)[SPECIAL:, :, SPECIAL:]
        return replace(self, phones={**self.phones, **dict(zip(phones, rows, strict=True))})

    def rounded(self) -> Self:
        """With the weights as the file will hold them, so that saving changes no result."""
        weights = np.exp(self._log_weights().astype(np.float32))
        return replace(self, states=replace(self.states, weights=weights))

    def _log_weights(self) -> Floats:
        return np.asarray(np.log(np.clip(self.states.weights, 1e-30, 1)), np.float16)

    def describe(self) -> dict[str, Any]:
        """What `fewvox info` prints."""
        return {
            "kind": KIND,
            "codebook": self.codebook.kind,
            "prototypes": list(self.codebook.sizes),
            "frame_seconds": self.codebook.frame_seconds,
            "lookahead_seconds": self.codebook.lookahead_seconds,
            "states": len(self.states.stay),
            "states_per_demiphone": self.tree.positions,
            "phones": len(self.phones),
            "language": self.pronouncer.language,
            "lexicon_words": len(self.pronouncer.lexicon),
            "spelling_rules": len(self.pronouncer.rules.rules) if self.pronouncer.rules else 0,
            "text_is_ipa": self.pronouncer.ipa,
            "branches": list(self.branches),
            "transcribes": self.speller is not None,
            "history": "; ".join(self.history),
            "user_data": self._user_data(),
        }

    def _user_data(self) -> str:
        """What a reader of the file could learn of the speech and text that the model was made from."""
        held = ["no audio", "weights averaged over the training speech"]
        if self.sentences_in_file:
            held.append(
                f"{self.sentences_in_file} of the transcripts, READABLE as IPA sentences (fewvox 0.1.0 stored them; "
                "load the model and save it again to drop them)"
            )
        elif self.phone_bigrams:
            held.append("counts of pairs of phones, but no sentences")
        if self.speller:
            held.append(f"{len(self.speller.words)} words, names included, with their counts but not their order")
        if self.pronouncer.lexicon:
            held.append(f"all {len(self.pronouncer.lexicon)} words of the lexicon")
        if self.pronouncer.rules:
            held.append("the spelling rules")
        return "; ".join(held)

    def __repr__(self) -> str:
        return f"<SpeechModel: {self.codebook.kind}, {len(self.states.stay)} states; {'; '.join(self.history)}>"

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        store.save(path, self.to_stored(), overwrite=overwrite)

    def to_stored(self) -> store.Stored:
        codebook_settings, arrays = self.codebook.contents()
        settings = {
            "codebook": {"kind": self.codebook.kind, **codebook_settings},
            "positions": self.tree.positions,
            "scale": self.states.scale,
            "feature_names": self.feature_names,
            "phones": list(self.phones),
            "pronouncer": to_settings(self.pronouncer),
            "phone_bigrams": [[*pair, count] for pair, count in self.phone_bigrams.items()],
            "history": self.history,
        }
        arrays |= {
            "tree.question": self.tree.question,
            "tree.child": self.tree.child,
            "states.log_weights": self._log_weights(),
            "states.stay": self.states.stay,
            "states.occupancy": self.occupancy,
            **(self.calibration.to_arrays() if self.calibration else {}),
            "phones": np.array(list(self.phones.values()), bool).reshape(-1, 2, len(self.feature_names)),
        }
        speller_settings, speller_arrays = self.speller.contents() if self.speller else ({}, {})
        whole = store.Stored(KIND, settings | speller_settings, arrays | speller_arrays)
        return whole.with_variants({language: model.to_stored() for language, model in self.branches.items()})

    @classmethod
    def load(cls, source: PathLike = DEFAULT, *, encoder: PathLike | None = None) -> Self:
        """A built-in model by name, or a file. `encoder` is a folder that holds the `large` model's encoder."""
        if source in BUILT_IN:
            source = BUILT_IN_FOLDER / f"{source}.fewvox"
        elif not Path(source).exists():
            raise ModelError(f"There is no model file at {source}. The built-in models are {', '.join(BUILT_IN)}.")
        with store.opened(source, KIND) as stored:
            model = cls.from_stored(stored)
        return model.with_encoder(encoder)

    def with_encoder(self, folder: PathLike | None) -> Self:
        return self if folder is None else replace(self, codebook=self.codebook.with_encoder(Path(folder).resolve()))

    @classmethod
    def from_stored(cls, stored: store.Stored) -> Self:
        settings = stored.settings
        names, phones = _texts(settings["feature_names"]), _texts(settings["phones"])
        codebook = KINDS[settings["codebook"]["kind"]].from_stored(stored)
        tree = _stored_tree(stored, 3 * (SPECIAL + len(names)))
        count, prototypes = len(tree.leaves), sum(codebook.sizes)
        if count > MAX_STATES or prototypes > MAX_PROTOTYPES:
            raise ValueError(f"it is past the limits of {MAX_STATES} states or {MAX_PROTOTYPES} prototypes")
        if not 0.01 <= settings["scale"] <= 10:
            raise ValueError("its acoustic scale is out of range")
        states = States(
            np.exp(stored.array("states.log_weights", (count, prototypes), np.float32, (-80, 0))),
            stored.array("states.stay", (count,), np.float64, STAY_RANGE),
            float(settings["scale"]),
        )
        sentences = _texts(settings.get("phone_text", []))
        model = cls(
            codebook,
            tree,
            states,
            stored.array("states.occupancy", (count,), np.float64, (0, 1e15)),
            names,
            dict(zip(phones, stored.array("phones", (len(phones), 2, len(names)), bool), strict=True)),
            from_settings(settings["pronouncer"]),
            count_bigrams(map(str.split, sentences)) if sentences else _stored_bigrams(settings),
            _texts(settings["history"]),
            Calibration.from_stored(stored),
            Speller.from_stored(stored),
            {language: cls.from_stored(variant) for language, variant in stored.variants().items()},
        )
        object.__setattr__(model, "sentences_in_file", len(sentences))
        return model


ModelLike: TypeAlias = SpeechModel | PathLike
"""A model, its file, or the name of a built-in one."""


def as_model(model: ModelLike, encoder: PathLike | None = None) -> SpeechModel:
    return (model if isinstance(model, SpeechModel) else SpeechModel.load(model)).with_encoder(encoder)


def calibration_of(model: SpeechModel) -> Calibration:
    """Its own, or else that of the built-in model with the same family of codebook."""
    return model.calibration or _built_in_calibration("classic" if model.codebook.has_means else "compact")


@cache
def _built_in_calibration(name: str) -> Calibration:
    if (calibration := SpeechModel.load(name).calibration) is None:
        raise ModelError(f"The built-in model {name} has no confidences. Reinstall fewvox.")
    return calibration


def _texts(values: object) -> tuple[str, ...]:
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise ValueError("a list of texts is something else")
    return tuple(values)


def _stored_bigrams(settings: Mapping[str, Any]) -> dict[tuple[str, str], int]:
    counts = {(str(a), str(b)): int(count) for a, b, count in settings.get("phone_bigrams", [])}
    if not all(0 < count < 2**53 and a != END and b != BEGIN for (a, b), count in counts.items()):
        raise ValueError("its counts of phone pairs are impossible")
    return counts


def _stored_tree(stored: store.Stored, questions: int) -> Tree:
    question = stored.array("tree.question", (None,), np.int32, (-1, questions - 1))
    child = stored.array("tree.child", question.shape, np.int32, (0, len(question)))
    positions, inner = int(stored.settings["positions"]), np.flatnonzero(question >= 0)
    roots = SPECIAL + 2 * positions
    # Every node after the roots is the child of exactly one earlier node.
    if not (
        1 <= positions <= MAX_POSITIONS
        and len(question) == roots + 2 * len(inner)
        and np.array_equal(np.sort(child[inner]), np.arange(roots, len(question), 2))
        and (child[inner] > inner).all()
        and (inner >= SPECIAL).all()
    ):
        raise ValueError("its tree is not a tree")
    return Tree(positions, question, child)
