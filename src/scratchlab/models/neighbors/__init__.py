"""k nearest neighbors, with an exact search."""
