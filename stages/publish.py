"""Log to MLflow each result that has no run yet."""

from scratchlab import run_stage

if __name__ == "__main__":
    run_stage("publish")
