"""The implementation of each pipeline stage."""
