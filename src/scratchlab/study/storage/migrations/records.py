"""JSON records and score files of format 1."""

from typing import Any

RENAMED_KEYS = {
    "identity": "fingerprint",
    "retry": "retry_token",
    "ranking_accuracy": "validation_accuracy",
    "giveaway_columns": "leaking_columns",
    "credit": "attribution",
    "layout": "file_layout",
    "shared_test_rows": "duplicate_test_row_count",
    "fold_accuracies": "fold_scores",
    "setting": "description",
    "what": "quantity",
    "truth": "y_true",
    "predicted": "y_pred",
}


def rename_keys(fields: dict[str, Any]) -> dict[str, Any]:
    return {RENAMED_KEYS.get(key, key): value for key, value in fields.items()}


def migrate_record(document: dict[str, Any]) -> dict[str, Any]:
    """Return a record of format 1 with the current keys. Its `format_version` stays 1."""
    record = rename_keys(document)
    if record.get("image_shape"):  # a public dataset's file_layout was empty
        record["file_layout"] |= {"image_shape": record["image_shape"]}
    if "sweep" in record:
        model = record["model"]
        record["models"] = [model]
        record["points"] = [rename_keys(point) | {"model": model} for point in record["points"]]
        record["settings"] = {key: record[key] for key in ("dataset", "model", "grid", "params")}
    if "examples" in record:
        record["examples"] = [
            rename_keys(example) | {"values": list(map(rename_keys, example["values"]))}
            for example in record["examples"]
        ]
    return record
