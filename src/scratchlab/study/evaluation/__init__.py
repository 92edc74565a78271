"""Splits, metrics, calibration and model selection."""
