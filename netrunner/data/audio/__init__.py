"""`type=audio`: sound files, in a folder for each class or listed in a table."""
