"""`make bench`: the time and memory of our estimators and their peers, measured in one run."""
