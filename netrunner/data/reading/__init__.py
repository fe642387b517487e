"""CSV, TSV and Parquet files, as people save them, to columns of numbers, times and labels."""
