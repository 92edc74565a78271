"""Cross-validated searches over models, their parameters and their feature options."""
