"""Measuring aligned phones: from a corpus to a table with a row for each."""
