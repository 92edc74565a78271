"""The pipeline's stages, run by DVC as `python -m stages.NAME`."""

import sys
from pathlib import Path

# In a checkout, run the source beside these scripts. A queued experiment then gets the code it was
# queued with, not whatever has been edited since.
if Path("src/scratchlab").is_dir():
    sys.path.insert(0, str(Path("src").resolve()))
