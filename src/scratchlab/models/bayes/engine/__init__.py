"""The compiled passes over the data: counting for `fit`, and scoring for `predict`."""
