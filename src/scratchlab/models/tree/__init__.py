"""Decision trees: CART, ID3 and C4.5 on one grower."""
