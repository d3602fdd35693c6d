"""The JSGF and ARPA parsers, and the automata that they are compiled to."""
