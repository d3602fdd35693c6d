"""The target's typical spectra, each averaged over so much speech that no sentence can be played back from them.

Real frames will not do, even shuffled: a frame is so like the next that chaining neighbours restores most of the order.
"""

import numpy as np

from fewvox.arrays import Floats
from fewvox.mixture import fit_mixture
from fewvox.voice.features import ORDER

KEY_WEIGHTS = np.arange(1, ORDER + 1, dtype=np.float32)
"""On squared differences, since c_m varies less as m grows."""
LEAST_FRAMES = 16
LEAST_VISITS = 2
"""A centroid averages at least this many frames, from at least this many separate moments."""

_FRAMES_EACH = 32  # On average. At 5 ms a frame that is two phones, so there are fewer centroids than phones said.
_MOST_CENTROIDS, _MOST_FRAMES = 256, 32_000
_VISIT_GAP = 40  # Frames of other speech that make a return to the same sound another moment.


def centroids_of(frames: Floats, seed: int = 0) -> Floats:
    """The means of clusters of `frames` (count, OUTPUTS), which are in time order. They come sorted by c1."""
    frames = frames[:: -(-len(frames) // _MOST_FRAMES)]
    keys = frames[:, :ORDER] * np.sqrt(KEY_WEIGHTS)
    count = int(np.clip(len(frames) // _FRAMES_EACH, 1, _MOST_CENTROIDS))
    centres = fit_mixture(keys, count, covariance="diagonal", seed=seed, steps=0).means.astype(np.float32)
    while True:
        labels = (keys @ centres.T - (centres**2).sum(1) / 2).argmax(1)
        members = [np.flatnonzero(labels == label) for label in range(len(centres))]
        safe = np.array(
            [len(m) >= LEAST_FRAMES and (np.diff(m) > _VISIT_GAP).sum() >= LEAST_VISITS - 1 for m in members]
        )
        if not safe.any():
            return frames[:0]
        if safe.all():
            means = np.array([frames[rows].mean(0) for rows in members])
            return means[means[:, 0].argsort()]
        centres = centres[safe]
