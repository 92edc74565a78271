"""Fit and score each model of one job beside its twin."""

from scratchlab import run_stage

if __name__ == "__main__":
    run_stage("train")
