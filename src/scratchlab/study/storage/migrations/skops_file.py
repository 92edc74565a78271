"""Reading a skops archive as plain data. No class that it names is imported or instantiated."""

import json
import zipfile
from collections.abc import Container
from dataclasses import dataclass
from typing import Any

import numpy as np

from scratchlab.errors import InputError


@dataclass
class StoredObject:
    class_name: str
    attributes: dict[str, Any]


def read_skops_archive(archive: zipfile.ZipFile, trusted_types: Container[str]) -> Any:
    """Return the archive's content, with a `StoredObject` for each instance of `trusted_types`."""

    def decode(node: Any) -> Any:
        type_name, content = f"{node['__module__']}.{node['__class__']}", node.get("content")
        match node["__loader__"]:
            case "JsonNode":
                return json.loads(node["content"])
            case "ListNode":
                return list(map(decode, content))
            case "TupleNode":
                return tuple(map(decode, content))
            case "DictNode":  # JSON has turned every key into a string
                key_types = [key_type["__class__"] for key_type in node["key_types"]["content"]]
                return {
                    int(key) if key_type.startswith("int") else key: decode(value)
                    for key_type, (key, value) in zip(key_types, content.items(), strict=True)
                }
            case "NdArrayNode" if node["type"] == "json":
                return np.fromiter(map(decode, content), dtype=object)
            case "NdArrayNode":
                with archive.open(node["file"]) as entry:
                    array = np.load(entry, allow_pickle=False)
                return array if array.ndim else array.item()
            case "TypeNode" if node["__module__"] == "numpy":
                return np.dtype(node["__class__"]).type
            case "DTypeNode" | "SliceNode":  # scikit-learn's bookkeeping, which is not needed
                return None
            case "ObjectNode" if type_name in trusted_types:
                return StoredObject(node["__class__"], decode(content))
        raise InputError(f"it names the type {type_name!r}, which is not a scratchlab model type")

    return decode(json.loads(archive.read("schema.json")))
