"""Class labels, column names and terms as one line of bounded length."""

import re
import unicodedata

MAX_LABEL_LENGTH = 40
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def remove_control_characters(text: str) -> str:
    return _CONTROL_CHARACTERS.sub(" ", text)


def shorten(text: object, max_length: int = MAX_LABEL_LENGTH) -> str:
    """Return one line, cut in the middle, because long labels often differ only at the end."""
    line = " ".join(remove_control_characters(str(text)).split())
    if len(line) <= max_length:
        return line
    tail_length = max_length // 3
    return f"{line[: max_length - tail_length - 1]}…{line[len(line) - tail_length :]}"


def truncate_to_width(text: object, max_width: int) -> str:
    """Shorten `text` to the width of `max_width` lowercase letters."""
    line = shorten(text, max_width)
    while _measure_width(line) > max_width:
        line = shorten(text, len(line) - 1)
    return line


def _measure_width(line: str) -> float:
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1.4 if character.isupper() else 1
        for character in line
    )
