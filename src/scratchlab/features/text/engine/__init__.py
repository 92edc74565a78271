"""Tokenization and counting on UTF-8 buffers, with no Python object per term."""
