"""Keeping the names and addresses in a text, such as a mail's sender, out of the report."""

import re
from typing import Any

import numpy as np

from scratchlab.runtime.arrays import BoolArray

MAX_EXCERPT_LENGTH, MAX_SCANNED_LENGTH = 70, 20_000
# A term counts as a name if over this fraction of the mails that use it use it to name a person.
MIN_NAME_FRACTION = 0.25
MAX_MAIL_COUNT = 5000
_QUOTED_LINE = re.compile(r"^\s*(\w*[>|:]|In article)|@|\b(writes|wrote|said):")
_NAME_FIELD = re.compile(r"^(?!Subject|Keywords|Summary)[\w-]+:(.*)", re.MULTILINE)
_SENDER_FIELD = re.compile(r"^From:(.*)", re.MULTILINE)
_MAIL_HEADER = re.compile(r"[\w-]+:.*\n(?:.+\n)*?(?:From|Subject):|(?:From|Subject):")
_ADDRESS = re.compile(r"(?<!\S)\S+@\S+|https?://\S+|www\.\S+|\d[\d ()-]{5,}\d")


def redact_text(text: str) -> str:
    """Return a text, or a mail's unquoted body, with its sender and all addresses masked."""
    sender_words: list[str] = []
    if _MAIL_HEADER.match(text):
        header, _, body = text.partition("\n\n")
        sender = _ADDRESS.sub("", " ".join(_SENDER_FIELD.findall(header)))
        sender_words = re.findall(r"\w{2,}", sender.lower())
        text = " ".join(line for line in body.split("\n") if not _QUOTED_LINE.search(line))
    text = re.sub(r"\w+", lambda word: "…" if word[0].lower() in sender_words else word[0], text)
    return " ".join(_ADDRESS.sub("…", text).split())


def extract_excerpt(text: str) -> str:
    line = redact_text(text[:MAX_SCANNED_LENGTH])
    return line if len(line) <= MAX_EXCERPT_LENGTH else line[: MAX_EXCERPT_LENGTH - 1] + "…"


def find_sender_terms(vectorizer: Any, texts: list[str]) -> BoolArray:
    """Mark the terms that mails often use in a header field, or in a line with an address."""
    mails = [
        text for text in texts[:: 1 + len(texts) // MAX_MAIL_COUNT] if _MAIL_HEADER.match(text)
    ]
    name_texts = [
        "\n".join(_NAME_FIELD.findall(header) + [line for line in body.split("\n") if "@" in line])
        for header, _, body in (mail.partition("\n\n") for mail in mails)
    ]
    name_counts, mail_counts = (
        np.ravel((vectorizer.transform([*documents, ""]) != 0).sum(axis=0))
        for documents in (name_texts, mails)
    )
    return name_counts > MIN_NAME_FRACTION * mail_counts
