"""Where a table's cells come from: one module for each format."""
