"""Everything that depends on MLflow."""

import os

# MLflow reads these on import, and its servers inherit them.
OFFLINE_SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SKIP_PIP_REQUIREMENTS_CHECK": "true",
    "MLFLOW_UV_AUTO_DETECT": "false",
}
os.environ.update(OFFLINE_SETTINGS | os.environ)
