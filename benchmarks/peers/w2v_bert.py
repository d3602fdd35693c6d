"""Run all of w2v-BERT 2.0 in `transformers` on a recording, 8 s at a time, and print the seconds that that took."""

import sys
import time

import soundfile
import torch
from transformers import SeamlessM4TFeatureExtractor, Wav2Vec2BertModel

model, extract = Wav2Vec2BertModel.from_pretrained("facebook/w2v-bert-2.0").eval(), SeamlessM4TFeatureExtractor()
samples, rate = soundfile.read(sys.argv[1], dtype="float32")
with torch.inference_mode():
    model(**extract(samples[:rate], sampling_rate=rate, return_tensors="pt"))
    began = time.perf_counter()
    for start in range(0, len(samples), 8 * rate):
        model(**extract(samples[start : start + 8 * rate], sampling_rate=rate, return_tensors="pt"))
print(f"\n{time.perf_counter() - began}", file=sys.stderr)
