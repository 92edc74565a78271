"""Render the comparison."""

from scratchlab import run_stage

if __name__ == "__main__":
    run_stage("report")
