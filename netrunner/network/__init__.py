"""A config's layers wired together, the loss that they define, and a table of them."""
