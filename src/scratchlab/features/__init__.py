"""Turning text and pixels into features."""
