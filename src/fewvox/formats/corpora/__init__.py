"""The layouts of corpora."""
