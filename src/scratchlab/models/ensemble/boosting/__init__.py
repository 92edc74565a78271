"""The parts of histogram gradient boosting: bins, loss, splits, tree growth and the trees."""
