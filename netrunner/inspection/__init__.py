"""What is inside a weight file or a config."""
