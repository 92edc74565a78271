"""Training and prediction of `SVC`: decomposition, pairs of classes and decision values."""
