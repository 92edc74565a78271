"""The rows of the benchmark: one module per model family, each with a list `CASES`."""
