"""The optimised implementation of tree growth and traversal."""
