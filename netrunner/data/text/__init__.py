"""`type=text`: a file of symbols, each predicted from those before it."""
