"""Depth-first growth of CART, in which a node reads only the features that it draws."""
