"""`type=tags`: a tag for each word of a sentence, from CoNLL files or a long table."""
