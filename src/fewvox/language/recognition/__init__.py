"""Recognizing speech in files and streams."""
