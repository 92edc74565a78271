"""Data layouts and compiled loops that make the ensembles fast."""
