"""The recipe of the voice encoder: labels, scenes and training."""
