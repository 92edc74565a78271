"""Log the report to MLflow, and fail if a model, a selection or the publishing did."""

from scratchlab import run_stage

if __name__ == "__main__":
    run_stage("finish")
