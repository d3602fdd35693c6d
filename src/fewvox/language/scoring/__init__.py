"""Checking corpora, and scoring results against references."""
