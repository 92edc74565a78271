"""Types that several sections of params.yaml share, and errors that name the key."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from scratchlab.errors import InputError
from scratchlab.study.config.paths import PARAMS_PATH

# `knn:` with no value means the defaults, as `knn: {}` does.
Parameters = Annotated[
    dict[str, Any], BeforeValidator(lambda value: {} if value is None else value)
]
Seconds = Annotated[float, Field(gt=0, le=1e6, strict=True)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


def make_config_error(key: str, problem: str) -> InputError:
    return InputError(f"{PARAMS_PATH}: {key}: {problem}")


def suggest_choice(value: object, choices: Iterable[str]) -> str:
    """Return the end of an error message: the choice closest to `value`, or else all choices."""
    choice_of = {choice.lower(): choice for choice in sorted(choices)}
    if matches := get_close_matches(str(value).lower(), choice_of, n=1):
        return f"did you mean {choice_of[matches[0]]}?"
    return f"use one of {', '.join(choice_of.values())}." if choice_of else "there is none yet."
