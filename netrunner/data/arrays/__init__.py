"""`type=arrays`: `x`, `y` and optional `lengths` in a .npz file, used as they are."""
