"""The sections of the report. Each module builds blocks of the document from a `Comparison`."""
