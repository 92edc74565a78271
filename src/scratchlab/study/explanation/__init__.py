"""A study model's prediction for one row, explained in the user's own columns and units."""
