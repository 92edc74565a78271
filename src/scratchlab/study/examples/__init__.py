"""Worked examples from textbooks and tutorials, one module per subject."""
