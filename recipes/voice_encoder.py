"""Train the voice encoder, and the average speaker's decoder.

    FEWVOX_DATA=... python -m recipes.voice_encoder WORK

It takes about 35 minutes on one core with bfloat16, and 10 GB of memory. Checkpoints go in the folder WORK, and a run
that was stopped resumes from them.
"""

import argparse
from pathlib import Path

import torch

from fewvox import store
from fewvox.voice.encoder import BUILT_IN, KIND
from recipes.voice.examples import examples
from recipes.voice.finishing import average_decoder, finished_encoder
from recipes.voice.labels import labelled_clips
from recipes.voice.network import Network, fit

# Hours of examples, steps, and whether most examples are in echoing rooms, which take longest to learn.
_ROUNDS = (16, 3800, False), (10, 1800, True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    work = parser.parse_args().work
    work.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    clips, network = labelled_clips(), Network()
    for number, (hours, steps, echoing) in enumerate(_ROUNDS):
        data = examples(clips, hours, echoing=echoing)
        for line in fit(network, data, steps, work / f"round{number}.pt"):
            print(line, flush=True)
        inputs = data["inputs"][:40_000].copy()
        del data
    encoder = finished_encoder(network, inputs)
    arrays = encoder.to_arrays() | average_decoder(encoder, clips[::12]).to_stored("decoder")[1]
    store.save(BUILT_IN, store.Stored(KIND, {}, arrays), overwrite=True)


if __name__ == "__main__":
    main()
