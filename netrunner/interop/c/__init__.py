"""Export to one C header."""
