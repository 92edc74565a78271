"""Validate params.yaml, and write the fingerprints that later stages depend on."""

from scratchlab import run_stage

if __name__ == "__main__":
    run_stage("check")
