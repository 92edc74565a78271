"""Command-line flags that mirror a dataset's keys in params.yaml."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, get_args

import click
from pydantic import BaseModel, ValidationError

from scratchlab.errors import InputError

EXISTING_PATH = click.Path(exists=True, path_type=Path)


def add_flags(schema: type[BaseModel], exclude: Collection[str] = ()) -> Callable[[Any], Any]:
    """Return a decorator that gives a command one flag per field of `schema`."""

    def decorate(command: Any) -> Any:
        for name, field in reversed(schema.model_fields.items()):
            flag, help_text = name.replace("_", "-"), field.description
            if name == "path" or name in exclude:
                continue
            if name == "columns":
                option = click.option(
                    "--column", name, multiple=True, metavar="NAME=KIND", help=help_text
                )
            elif bool in (field.annotation, *get_args(field.annotation)):
                option = click.option(f"--{flag}/--no-{flag}", default=None, help=help_text)
            else:
                value_type = EXISTING_PATH if name.endswith("path") else str
                option = click.option(f"--{flag}", type=value_type, help=help_text)
            command = option(command)
        return command

    return decorate


def parse_flags[Options: BaseModel](
    schema: type[Options], file: Path, flags: dict[str, Any]
) -> Options:
    """Validate `flags`. Paths become absolute, since the command may change directory."""
    values = {name: value for name, value in {"path": file, **flags}.items() if value is not None}
    values |= {name: str(path.resolve()) for name, path in values.items() if name.endswith("path")}
    values["columns"] = dict(pair.rpartition("=")[::2] for pair in values.get("columns", ()))
    try:
        return schema(**values)
    except ValidationError as error:
        detail = error.errors()[0]
        flag = str(detail["loc"][0]).replace("_", "-").replace("columns", "column")
        raise InputError(f"--{flag} {detail['input']}: {detail['msg']}.") from None
