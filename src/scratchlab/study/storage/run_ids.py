"""The output of the publish stage."""

from scratchlab.study.storage.records import Record


class RunIds(Record):
    ids: dict[str, str] = {}  # the MLflow run of each result, sweep and selection, by its name
    experiment_id: str = ""
    tracking_url: str = ""  # of an MLflow server, without credentials; "" for a database
    error: str = ""  # why publishing stopped, if it did
