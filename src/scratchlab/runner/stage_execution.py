"""Running one stage in this process."""

import sys
from pkgutil import resolve_name

from scratchlab.errors import InputError
from scratchlab.study.config.schema import load_config
from scratchlab.study.execution.stage_client import ALWAYS_RUN_STAGES
from scratchlab.study.workspace.pipeline_files import require_current_format
lazy from scratchlab.study.execution.stage_inputs import require_stable_inputs

# Named, not imported, so that a stage loads only its own code.
STAGE_FUNCTIONS = {
    "check": "scratchlab.study.stages.check:run_check",
    "download": "scratchlab.study.stages.download:run_download",
    "prepare": "scratchlab.study.stages.prepare:run_prepare",
    "train": "scratchlab.study.stages.train:run_train",
    "sweep": "scratchlab.study.stages.sweep:run_sweep",
    "examples": "scratchlab.study.stages.examples:run_examples",
    "select": "scratchlab.study.stages.select:run_select",
    "publish": "scratchlab.runner.publish:run_publish",
    "report": "scratchlab.runner.report:run_report",
    "finish": "scratchlab.runner.finish:run_finish",
}


def execute_stage(stage: str, *names: str) -> None:
    """An error in the user's input exits with one line; a bug has a traceback."""
    try:
        require_current_format()
        config = load_config()
        if stage in ALWAYS_RUN_STAGES:
            resolve_name(STAGE_FUNCTIONS[stage])(config)
        else:
            with require_stable_inputs(config, stage, *names):
                resolve_name(STAGE_FUNCTIONS[stage])(*names, config)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
