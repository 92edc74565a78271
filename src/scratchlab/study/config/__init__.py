"""params.yaml: its schema and validation, the model registry, and the study's paths."""

lazy from scratchlab.study.storage.migrations.dvc_lock import restore_stamps
lazy from scratchlab.study.workspace.pipeline_files import make_outdated_error


def __getattr__(name: str) -> object:
    """Stop the stage scripts of format 1, which import these two names first."""
    if name in ("load_config", "DownloadedSource"):
        restore_stamps()
        raise make_outdated_error(1)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
