"""Cells in, typed columns and labels out."""
