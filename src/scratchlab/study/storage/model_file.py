"""The model file: a zip archive of `model.json` and the NumPy arrays that it refers to.

It holds plain data only. Every value but a JSON scalar or list is an object with one tag, such as
`{"tuple": [1, 2]}`. An estimator is its stable type name, its parameters and its exported state.
A user's own class is stored by `CustomClassifier`, and loaded only if params.yaml names it.
"""

import json
import pickle
import zipfile
import zlib
from collections.abc import Container, Iterator
from compression.zstd import ZstdError
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from scratchlab.errors import InputError
from scratchlab.runtime.state import State
from scratchlab.study.config.featurizers import VECTORIZERS
from scratchlab.study.config.registry import MODEL_REGISTRY
from scratchlab.study.storage.array_archive import write_array_archive
from scratchlab.study.storage.records import FORMAT_VERSION, require_known_format

MODEL_FILE, DOCUMENT_ENTRY = "model.zip", "model.json"
CUSTOM_TYPE, CUSTOM_ADAPTER = "custom", "scratchlab.study.custom.classifier:CustomClassifier"
DAMAGE_ERRORS = (
    *(FileNotFoundError, EOFError, zipfile.BadZipFile, zlib.error, ZstdError),
    *(pickle.UnpicklingError, AttributeError, LookupError, TypeError, ValueError),
)
FEATURIZERS = {
    "table_featurizer": "scratchlab.features.tables:TableFeaturizer",
    "coded_table_featurizer": "scratchlab.features.coded_tables:CodedTableFeaturizer",
    "pixel_featurizer": "scratchlab.features.pixels:PixelFeaturizer",
    "sparse_featurizer": "scratchlab.features.sparse_columns:SparseFeaturizer",
}


def get_trusted_types() -> dict[str, str]:
    """Return the location of each class that a model file may name, by its stable name."""
    classifiers = {key: entry.estimator for key, entry in MODEL_REGISTRY.items()}
    return classifiers | VECTORIZERS | FEATURIZERS | {CUSTOM_TYPE: CUSTOM_ADAPTER}


def restore_estimator(
    type_name: str,
    params: dict[str, Any],
    state: State | None = None,
    trusted_classes: Container[str] = (),
) -> Any:
    """Build a trusted type. Without a `state`, it is unfitted."""
    if type_name == CUSTOM_TYPE and params["location"] not in trusted_classes:
        raise InputError(f"it names the class {params['location']!r}, which params.yaml does not")
    if (location := get_trusted_types().get(type_name)) is None:
        raise InputError(f"it names the type {type_name!r}, which is not a scratchlab model type")
    estimator = resolve_name(location)(**params)
    return estimator if state is None else estimator.import_state(state)


@contextmanager
def open_model_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open `path`, and report any fault in its content as an `InputError`."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except InputError as error:
        raise InputError(f"{path} cannot be loaded: {error}") from None
    except DAMAGE_ERRORS as error:
        raise InputError(f"{path} is missing or damaged: run `dvc repro`.") from error


def write_model_file(path: Path, fitted: dict[str, Any], values: dict[str, Any]) -> None:
    """Store the `fitted` estimators and the plain `values`. Equal content gives equal bytes."""
    arrays: list[NDArray[Any]] = []
    content = {name: _encode_estimator(part, arrays, True) for name, part in fitted.items()}
    content |= {name: _encode(value, arrays) for name, value in values.items()}
    document = json.dumps({"format_version": FORMAT_VERSION, "content": content})
    named_arrays = {str(index): array for index, array in enumerate(arrays)}
    write_array_archive(path, named_arrays, {DOCUMENT_ENTRY: document})


def read_model_file(path: Path, trusted_classes: Container[str] = ()) -> dict[str, Any]:
    """Return the estimators and values that `write_model_file` stored, by name."""
    with open_model_archive(path) as archive:
        document = json.loads(archive.read(DOCUMENT_ENTRY))
        require_known_format(document["format_version"], Path(DOCUMENT_ENTRY))
        return {
            name: _decode(node, archive, trusted_classes)
            for name, node in document["content"].items()
        }


def read_class_location(path: Path) -> str | None:
    """Return the user's class that the file's estimator is, without importing it."""
    with open_model_archive(path) as archive:
        node = json.loads(archive.read(DOCUMENT_ENTRY))["content"]["estimator"]
        type_name, params, _ = node["estimator"]
        return _decode(params, archive, ())["location"] if type_name == CUSTOM_TYPE else None


def _encode_estimator(estimator: Any, arrays: list[NDArray[Any]], is_fitted: bool) -> Any:
    location = f"{type(estimator).__module__}:{type(estimator).__qualname__}"
    type_names = [name for name, trusted in get_trusted_types().items() if trusted == location]
    if not type_names:
        raise TypeError(f"A model file cannot store an instance of {location}.")
    state = estimator.export_state() if is_fitted else None
    return {"estimator": _encode([type_names[0], estimator.get_params(deep=False), state], arrays)}


def _encode(value: Any, arrays: list[NDArray[Any]]) -> Any:
    """Return `value` as JSON data, and append its numeric and string arrays to `arrays`."""
    match value:
        case None | bool() | int() | float() | str():
            return value
        case np.generic():
            return value.item()
        case list():
            return [_encode(item, arrays) for item in value]
        case tuple():
            return {"tuple": _encode(list(value), arrays)}
        case dict():
            return {"dict": _encode([list(item) for item in value.items()], arrays)}
        case np.ndarray() if value.dtype == object:
            return {"object_array": _encode([value.ravel().tolist(), list(value.shape)], arrays)}
        case np.ndarray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case sparse.csr_array() | sparse.csr_matrix():
            return {"csr": _encode([value.data, value.indices, value.indptr, value.shape], arrays)}
        case type() | np.dtype():  # a vectorizer's `dtype` parameter
            return {"dtype": np.dtype(value).name}
    return _encode_estimator(value, arrays, is_fitted=False)  # a parameter, such as `vectorizer`


def _decode(node: Any, archive: zipfile.ZipFile, trusted_classes: Container[str]) -> Any:
    if isinstance(node, list):
        return [_decode(item, archive, trusted_classes) for item in node]
    if not isinstance(node, dict):
        return node
    [(tag, content)] = node.items()
    content = _decode(content, archive, trusted_classes)
    match tag:
        case "tuple":
            return tuple(content)
        case "dict":
            return dict(content)
        case "object_array":
            return np.fromiter(content[0], dtype=object).reshape(content[1])
        case "array":
            with archive.open(f"{content}.npy") as entry:
                return np.load(entry, allow_pickle=False)
        case "csr":
            return sparse.csr_array(tuple(content[:3]), shape=content[3])
        case "dtype":
            return np.dtype(content).type
        case "estimator":
            type_name, params, state = content
            return restore_estimator(type_name, params, state, trusted_classes)
    raise ValueError(f"unknown tag {tag!r}")
