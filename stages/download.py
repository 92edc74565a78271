"""Fetch the public datasets that params.yaml names."""

from scratchlab import run_stage

if __name__ == "__main__":
    run_stage("download")
