"""The files that a study stores, and their migrations."""
