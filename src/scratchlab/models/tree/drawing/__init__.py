"""A fitted tree as indented text, as DOT source and as a matplotlib figure."""
