"""`python -m scratchlab.tracking`: disable the telemetry of `mlflow` commands in this venv."""

import sys
import sysconfig
from pathlib import Path

from scratchlab.tracking import OFFLINE_SETTINGS

if sys.prefix == sys.base_prefix:
    sys.exit("This changes every program in the environment, so run it in a virtual one.")
# MLflow has no settings file. Python runs the import lines of a .pth file at every start.
Path(sysconfig.get_path("purelib"), "scratchlab-no-calls-home.pth").write_text(
    f"import os; os.environ.update({OFFLINE_SETTINGS!r} | os.environ)\n"
)
