"""Word lists, JSGF grammars and n-grams, as weighted automata over words."""
