"""`type=table`: each row is an example."""
