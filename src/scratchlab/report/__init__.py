"""The report: a document built from the results, and written as HTML and as Markdown."""
