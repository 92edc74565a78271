"""The study: its configuration, its models, their evaluation and the result files."""
