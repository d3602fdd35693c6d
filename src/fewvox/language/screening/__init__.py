"""Finding which parts of a corpus fit their transcripts, before they are aligned or trained on."""
