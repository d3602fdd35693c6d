"""Making models: adapting one to a language, or training one from a flat start."""
