"""Train the voice encoder, and the average speaker's decoder.

    FEWVOX_DATA=... python -m recipes.voice_encoder WORK

It takes about 35 minutes on one core with bfloat16, and 10 GB of memory. Checkpoints go in the folder WORK, and a run
that was stopped resumes from them. With --trial it goes through every stage on a few clips, in under a minute, and
writes WORK/trial/encoder.fewvox in place of the built-in file.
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
_DECODER_STEPS, _DECODER_CLIP_STEP = 4000, 12
_AXIS_ROWS = 40_000
_TRIAL_SHARE = 1 / 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--trial", action="store_true", help="check that the recipe runs")
    arguments = parser.parse_args()
    work, share = (arguments.work / "trial", _TRIAL_SHARE) if arguments.trial else (arguments.work, 1)
    work.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    clips, network = labelled_clips(share), Network()
    for number, (hours, steps, echoing) in enumerate(_ROUNDS):
        data = examples(clips, share * hours, echoing=echoing)
        for line in fit(network, data, round(share * steps), work / f"round{number}.pt"):
            print(line, flush=True)
        inputs = data["inputs"][:_AXIS_ROWS].copy()
        del data
    encoder = finished_encoder(network, inputs)
    decoder = average_decoder(encoder, clips[::_DECODER_CLIP_STEP], round(share * _DECODER_STEPS))
    output = work / BUILT_IN.name if arguments.trial else BUILT_IN
    store.save(output, store.Stored(KIND, {}, encoder.to_arrays() | decoder.to_stored("decoder")[1]), overwrite=True)
    print(f"Wrote {output}")


if __name__ == "__main__":
    main()
