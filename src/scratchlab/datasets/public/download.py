"""Downloading one file from the first source that has a valid copy."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

import requests
import tenacity
from filelock import FileLock
from tqdm import tqdm
from urllib3.exceptions import MaxRetryError

from scratchlab.datasets.formats.decompression import MEGABYTE
from scratchlab.errors import InputError

MIRROR_VARIABLE = "SCRATCHLAB_MIRROR"
TIMEOUT_SECONDS = (4.0, 15.0)  # to connect, and between two chunks of the response
MAX_DOWNLOAD_BYTES = 100 * MEGABYTE


class _SourceError(Exception):
    """Why a source gave no valid copy. It never quotes the URL, which may hold a password."""


class _TransientSourceError(_SourceError):
    """A failure that another attempt may not repeat."""


def download_file(
    path: Path, mirror_path: str, urls: Sequence[str], is_valid: Callable[[Path], bool]
) -> None:
    """Make `path` a copy that passes `is_valid`, from the mirror or else from `urls`."""
    # A copy is renamed only after its check, so a killed process leaves no invalid file.
    unchecked_path = path.with_name(f".{path.name}.unchecked")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.parent.with_name(f".{path.parent.name}.lock")):
            try:
                if not is_valid(path):
                    path.unlink(missing_ok=True)
                    _save_first_valid_copy(unchecked_path, mirror_path, urls, is_valid)
                    unchecked_path.replace(path)
            finally:
                unchecked_path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path} ({error.strerror}): check the directory and its free space."
        ) from None


def _save_first_valid_copy(
    path: Path, mirror_path: str, urls: Sequence[str], is_valid: Callable[[Path], bool]
) -> None:
    failures = []
    for name, source in _list_sources(mirror_path, urls):
        print(f"Fetching {mirror_path} from {name}", file=sys.stderr)
        try:
            path.write_bytes(_read_file(source) if isinstance(source, Path) else _read_url(source))
            if is_valid(path):
                return
            raise _SourceError("its contents fail the checksum")
        except _SourceError as error:
            print(f"  failed: {error}", file=sys.stderr)
            failures.append(f"{name}: {error}")
    raise InputError(
        f"Cannot fetch {mirror_path} ({'; '.join(failures)}). Check the network, set "
        f"{MIRROR_VARIABLE} to a directory or URL that holds this path, or run `make demo`, which "
        "needs no download."
    )


def _list_sources(mirror_path: str, urls: Sequence[str]) -> Iterator[tuple[str, str | Path]]:
    """Yield a name that is safe to print, and the URL or path, of each source."""
    mirror = os.environ.get(MIRROR_VARIABLE, "").strip()
    if mirror.startswith("file:///"):
        yield MIRROR_VARIABLE, Path.from_uri(mirror) / mirror_path
    elif "://" in mirror:
        base, question_mark, query = mirror.partition("?")
        yield MIRROR_VARIABLE, f"{base.rstrip('/')}/{mirror_path}{question_mark}{query}"
    elif mirror:
        yield MIRROR_VARIABLE, Path(mirror, mirror_path).expanduser()
    for url in urls:
        yield str(urlsplit(url).hostname), url


def _read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_DOWNLOAD_BYTES)
    except OSError as error:
        raise _SourceError(str(error.strerror).lower()) from None


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(_TransientSourceError),
    stop=tenacity.stop_after_attempt(3),
    wait=tenacity.wait_exponential(exp_base=3),
    reraise=True,
)
def _read_url(url: str) -> bytes:
    content = bytearray()
    try:
        with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
            if not response.ok:
                is_transient = response.status_code >= 500 or response.status_code in (408, 429)
                error_type = _TransientSourceError if is_transient else _SourceError
                raise error_type(f"HTTP {response.status_code}")
            for chunk in tqdm(response.iter_content(MEGABYTE), unit="MB", disable=None):
                content += chunk
                if len(content) > MAX_DOWNLOAD_BYTES:
                    raise _SourceError(f"the response exceeds {MAX_DOWNLOAD_BYTES:,} bytes")
    except (requests.exceptions.SSLError, requests.TooManyRedirects, ValueError) as error:
        raise _SourceError(type(error).__name__) from None
    except requests.RequestException as error:
        # With no network, the user should be told at once.
        if error.args and isinstance(error.args[0], MaxRetryError):
            raise _SourceError("no connection") from None
        raise _TransientSourceError("the response timed out or ended early") from None
    return bytes(content)
