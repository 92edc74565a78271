"""`run_stage`, the only name that a study's scripts import."""

import sys

from scratchlab.study.execution.garbage_collection import reduce_garbage_collection
from scratchlab.study.execution.parent_watch import exit_with_dvc
from scratchlab.study.execution.stage_client import ALWAYS_RUN_STAGES, exit_through_server
lazy from scratchlab.runner.stage_execution import execute_stage


def run_stage(stage: str, *names: str) -> None:
    """Run one stage of the study in the working directory.

    Parameters
    ----------
    stage : str
        A stage of dvc.yaml, such as "check" or "train".
    *names : str
        The dataset, job or sweep of a stage that has one. By default, the command line's arguments.

    Raises
    ------
    SystemExit
        With a one-line message if the user's input has an error. Under DVC, also with status 0.

    Examples
    --------
    In the study of docs/tutorial.md:

    >>> from pathlib import Path
    >>> from scratchlab import run_stage
    >>> run_stage("prepare", "loan")
    loan...
    >>> Path("data/prepared/loan").is_dir()
    True
    """
    names = names or tuple(sys.argv[1:])
    exit_with_dvc()
    reduce_garbage_collection()
    exit_through_server(stage, *names, start_server=stage not in ALWAYS_RUN_STAGES)
    execute_stage(stage, *names)
