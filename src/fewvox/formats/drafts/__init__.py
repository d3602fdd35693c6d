"""The drafts that `transcribe` writes."""
