"""Kernel values in blocks: row layouts, their products, and the choice of precision."""
