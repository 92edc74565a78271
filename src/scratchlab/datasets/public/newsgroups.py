"""The 20 Newsgroups archive: `20news-bydate-{train,test}/GROUP/ID`, one Latin-1 post per file."""

import io
import tarfile
from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath

from scratchlab.datasets.dataset import Dataset, Rows, build_corpus
from scratchlab.datasets.formats.decompression import MEGABYTE, read_bytes
from scratchlab.errors import InputError

MAX_ARCHIVE_BYTES = 100 * MEGABYTE  # twice the real one
SPLITS = ("20news-bydate-train", "20news-bydate-test")

# The three removals follow scikit-learn's rules, so that scores compare with published ones.
_QUOTE_PREFIXES = (">", "|", "In article", "Quoted from")
_QUOTE_MARKERS = ("writes in", "writes:", "wrote:", "says:", "said:")


def remove_headers(post: str) -> str:
    return post.partition("\n\n")[2]


def remove_footer(post: str) -> str:
    """Cut at the last line that is blank or all hyphens."""
    lines = post.strip().split("\n")
    separator_indices = [index for index, line in enumerate(lines) if not line.strip().strip("-")]
    return "\n".join(lines[: separator_indices[-1]]) if any(separator_indices) else post


def remove_quotes(post: str) -> str:
    return "\n".join(
        line
        for line in post.split("\n")
        if not line.startswith(_QUOTE_PREFIXES) and not any(map(line.__contains__, _QUOTE_MARKERS))
    )


REMOVALS: dict[str, Callable[[str], str]] = {  # applied in this order
    "headers": remove_headers,
    "footers": remove_footer,
    "quotes": remove_quotes,
}


def read_newsgroups(
    archive: str | Path, remove: Collection[str] = (), categories: Collection[str] | None = None
) -> Dataset:
    """Read the groups in `categories` (default: all), sorted by group and file name."""
    _check_choices("remove", remove, REMOVALS)
    files = read_archive(Path(archive))
    posts = sorted((path.split("/"), content) for path, content in files.items())
    groups = {group for (_, group, _), _ in posts}
    _check_choices("categories", categories or (), groups)

    def read_split(split_name: str) -> Rows:
        texts, labels, file_names = [], [], []
        for (split, group, name), content in posts:
            if split == split_name and group in (categories or groups):
                texts.append(content.decode("latin-1"))
                labels.append(group)
                file_names.append(f"{split}/{group}/{name}")
        if not texts:
            raise InputError(f"{archive} has no posts under {split_name}: get a new copy.")
        for part, removal in REMOVALS.items():
            if part in remove:
                texts = [removal(text) for text in texts]
        return build_corpus(texts, labels, file_names)

    train, test = map(read_split, SPLITS)
    attribution = "20 Newsgroups: Lang; by-date split by Rennie"
    return Dataset(train, test, columns={"text": "text"}, attribution=attribution)


def read_archive(archive: Path) -> dict[str, bytes]:
    """Return each post's bytes by its path. Nothing is written to disk."""
    content = bytes(read_bytes(archive, MAX_ARCHIVE_BYTES))
    files, end_offset = {}, 0
    try:
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as tar:
            for member in tar:
                if path := _get_post_path(member):
                    if path in files:
                        raise tarfile.TarError(f"{path!r} appears twice")
                    files[path] = content[member.offset_data : member.offset_data + member.size]
                end_offset = tar.offset
            # tarfile stops silently at a corrupt header, and may advance its offset past it.
            padding = content[end_offset:]
            if not padding or padding.strip(b"\0"):
                raise tarfile.TarError("it is corrupt or truncated")
    except (tarfile.TarError, ValueError, OverflowError, IndexError, RecursionError) as error:
        raise InputError(
            f"{archive} is not the 20 Newsgroups archive ({error}): get a new copy."
        ) from None
    return files


def _get_post_path(member: tarfile.TarInfo) -> str | None:
    path = PurePosixPath(member.name)
    if path.is_absolute() or ".." in path.parts or "\\" in member.name:
        raise tarfile.TarError(f"the path {member.name!r} is outside the archive")
    if not (member.isfile() or member.isdir()) or member.issparse() or member.size < 0:
        raise tarfile.TarError(f"{member.name!r} is not a regular file")
    is_post = len(path.parts) == 3 and path.parts[0] in SPLITS and member.name.isprintable()
    return str(path) if is_post and member.isfile() else None


def _check_choices(name: str, values: Collection[str], allowed_values: Collection[str]) -> None:
    for choice in values:
        if choice not in allowed_values:
            raise InputError(
                f"`{name}` has {choice!r}: choose from {', '.join(sorted(allowed_values))}."
            )
