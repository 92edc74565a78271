"""Exact searches that skip a row only if a lower bound excludes it. Distances are reduced ones."""
