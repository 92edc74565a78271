"""Cross-validate one search space on the training rows, and test its best point."""

from scratchlab import run_stage

if __name__ == "__main__":
    run_stage("sweep")
