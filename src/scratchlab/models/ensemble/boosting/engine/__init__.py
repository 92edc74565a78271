"""The optimised implementation of histogram gradient boosting."""
