"""`type=sequences`: rows grouped by an id, or a column of text."""
