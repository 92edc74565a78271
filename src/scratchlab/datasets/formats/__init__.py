"""One module per file format: bytes in, cells out."""
