"""Typed transcripts: plain text, subtitles and Word documents, with their speaker labels and time stamps."""
