"""The output layer with which `large` learns to write each training language, and whose shared part is kept."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from fewvox.language.transcription.letters import BLANK, SPACE, parts_of, spelled
from recipes.neural.encoded import Encoded

# These do not spell sounds, or their text is doubtful.
_LEFT_OUT = ("cmn", "de-fleurs", "ja", "th", "yue")
_LETTERS, _LEAST_COUNT, _KEPT_COUNT = 96, 3, 40


def _letters(clip: Encoded) -> list[str]:
    """Numerals are not spelled as they are said, except where they mark tones."""
    has_numerals = any(map(str.isdigit, clip.text)) and clip.folder != "cmn-syllables"
    return [] if has_numerals or clip.folder in _LEFT_OUT else spelled(clip.text)


class Spelling(nn.Module):
    """A letter's weights are the sum of those of its parts, which all languages share, and of its own in a language."""

    def __init__(self, clips: Sequence[Encoded], width: int) -> None:
        super().__init__()
        counts, self._uses = defaultdict(Counter), Counter()
        for clip in clips:
            counts[clip.folder].update(letters := _letters(clip))
            self._uses.update(part for letter in letters for part in parts_of(letter))
        self._folders, self._parts = list(counts), list(dict.fromkeys([BLANK, *self._uses]))
        self._alphabets = []
        for own in counts.values():
            common = (letter for letter, count in own.most_common(_LETTERS - 2) if count >= _LEAST_COUNT)
            self._alphabets.append({letter: n for n, letter in enumerate(dict.fromkeys([BLANK, SPACE, *common]))})
        rows = {part: row for row, part in enumerate(self._parts, 1)}
        self._rows = torch.zeros(len(counts), _LETTERS, 5, dtype=torch.long)
        for table, alphabet in zip(self._rows, self._alphabets, strict=True):
            for letter, number in alphabet.items():
                table[number, : len(parts_of(letter))] = torch.tensor([rows[part] for part in parts_of(letter)])
        # With three axes, these are left to Adam.
        self.shared = nn.Parameter(torch.zeros(1, 1 + len(self._parts), width + 1))
        self.own = nn.Parameter(torch.zeros(len(counts), _LETTERS, width + 1))

    def loss(self, hidden: torch.Tensor, clips: Sequence[Encoded]) -> torch.Tensor:
        """CTC's, summed. Half of the clips must do with the shared weights alone, as a new language will at first."""
        folders = torch.tensor([self._folders.index(clip.folder) for clip in clips])
        rows, texts = self._rows[folders], []
        for clip, folder in zip(clips, folders, strict=True):
            numbers = [self._alphabets[folder].get(letter) for letter in _letters(clip)]
            texts.append([] if None in numbers else numbers)
        shared = functional.embedding_bag(rows.flatten(0, 1), self.shared[0], mode="sum", padding_idx=0)
        weights = shared.view(len(clips), _LETTERS, -1) + self.own[folders] * (torch.rand(len(clips), 1, 1) < 0.5)
        bias = weights[..., -1] - 1e4 * (rows[..., 0] == 0)
        logits = (hidden @ weights[..., :-1].mT.to(hidden.dtype)).float() + bias[:, None]
        targets, lengths = torch.tensor([n for text in texts for n in text]).long(), torch.tensor(list(map(len, texts)))
        steps = torch.tensor([len(clip.steps) for clip in clips]) * (lengths > 0)
        return functional.ctc_loss(
            logits.log_softmax(2).transpose(0, 1), targets, steps, lengths, reduction="sum", zero_infinity=True
        )

    def vectors(self) -> dict[str, np.ndarray]:
        shared = self.shared.detach()[0, 1:].half().float().numpy()
        pairs = zip(self._parts, shared, strict=True)
        return {part: vector for part, vector in pairs if part == BLANK or self._uses[part] >= _KEPT_COUNT}
