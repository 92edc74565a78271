"""Plots of fitted models, for notebooks and for the report. They take any Matplotlib axes."""
