"""Select and calibrate one model for each dataset, and estimate its score on new rows."""

from scratchlab import run_stage

if __name__ == "__main__":
    run_stage("select")
