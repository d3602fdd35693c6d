"""Codebooks, which turn audio into prototype scores. Importing a subclass of `Codebook` lets model files name it."""

from fewvox.codebooks.base import KINDS, Codebook
from fewvox.codebooks.compact import CompactCodebook
from fewvox.codebooks.gaussian import GaussianCodebook
from fewvox.codebooks.large import LargeCodebook
from fewvox.codebooks.whisper import WhisperCodebook

__all__ = ["KINDS", "Codebook", "CompactCodebook", "GaussianCodebook", "LargeCodebook", "WhisperCodebook"]
