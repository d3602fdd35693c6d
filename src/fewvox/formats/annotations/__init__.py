"""Reading and writing annotation files: TextGrid, ELAN, subtitles, CTM and JSON."""
