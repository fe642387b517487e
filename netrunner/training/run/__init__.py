"""A run and its folder: what it starts from, its checkpoints, its progress and its plot."""
