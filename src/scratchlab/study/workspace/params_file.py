"""Edits to the text of params.yaml that keep its comments and order."""

import io
import re
from typing import Any

from ruamel.yaml import YAML, YAMLError

from scratchlab.study.config.fields import make_config_error
from scratchlab.study.config.schema import parse_config


def insert_entries(text: str, entries_by_key: dict[tuple[str, ...], dict[str, Any]]) -> str:
    """Add entries to the mapping at each key, such as ("jobs",) or ("datasets", "iris")."""
    document = _make_round_trip_yaml().load(text)
    for key, entries in entries_by_key.items():
        mapping = document.mlget(list(key))
        # First, because the last entry is followed by the comment that introduces the next section.
        for index, (name, entry) in enumerate(entries.items()):
            mapping.insert(index, name, entry)
            if len(key) == 1:
                mapping.fa.set_block_style()
    text = _dump(document)
    parse_config(YAML(typ="safe").load(text))
    return text


def delete_entry(text: str, section: str, name: str) -> str:
    """Delete `section.name`. The comments above and below it stay."""
    expected, document = YAML(typ="safe").load(text), _make_round_trip_yaml().load(text)
    expected[section] = {key: value for key, value in expected[section].items() if key != name}
    entries = document[section]
    if entries.fa.flow_style():
        del entries[name]
        return _dump(document)
    # By lines, because ruamel.yaml would delete the comments that follow the entry with it.
    lines, (start, indent) = text.split("\n"), entries.lc.key(name)
    end = start + 1
    for index, line in enumerate(lines[end:], start=end):
        if content := line.partition("#")[0].strip():
            if not line[: indent + 1].isspace() and content[0] not in "]}":
                break
            end = index + 1
    del lines[start:end]
    if len(entries) == 1:
        index = document.lc.key(section)[0]
        lines[index] = re.sub(":", ": {}", lines[index], count=1)
    text = "\n".join(lines)
    try:
        if YAML(typ="safe").load(text) == expected:
            return text
    except YAMLError:
        pass
    raise make_config_error(
        f"{section}.{name}", "cannot be deleted alone; replace the YAML aliases that refer to it."
    )


def _make_round_trip_yaml() -> YAML:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes, yaml.default_flow_style = 4096, True, None
    yaml.representer.add_representer(
        type(None),
        lambda representer, _: representer.represent_scalar("tag:yaml.org,2002:null", "null"),
    )
    return yaml


def _dump(document: Any) -> str:
    stream = io.StringIO()
    _make_round_trip_yaml().dump(document, stream)
    return stream.getvalue()
