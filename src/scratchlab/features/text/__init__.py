"""Documents as rows of term counts or TF-IDF weights."""
