"""An on-disk cache of compiled functions that cannot return stale machine code.

Numba's own cache watches one source file, and keeps an index that can point at another version's
data after a failed write. Here a file's name is a hash of everything that determines its content,
so there is no index, and a missing or damaged file only causes a recompilation.
"""

import hashlib
import inspect
import pickle
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from scratchlab.runtime.files import write_bytes_atomically
from scratchlab.runtime.import_graph import find_dependencies, get_module_path

CHECKSUM_SIZE = hashlib.sha256().digest_size

# Numba makes symbol names unique with a counter, which restarts in each process. Two cached
# closures could then have one name, and a caller of both would run the same code for each.
FunctionIdentity._unique_ids = iter(partial(secrets.randbits, 63), None)  # type: ignore[assignment]


class CompileCache(FunctionCache):
    """Numba's cache of one function, keyed by all the source that the function's module imports."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = CacheFiles(Path(self.cache_path), function)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Load machine code without Numba's compiler modules, which take 0.3 s to import."""
        rtsys.initialize(target_context)
        return self._load_overload(signature, target_context)


class CacheFiles:
    """One file per compiled signature: the SHA-256 checksum of a pickle, then the pickle."""

    def __init__(self, directory: Path, function: Callable[..., Any]) -> None:
        self.directory, self.line_number = directory, function.__code__.co_firstlineno
        paths = map(get_module_path, find_dependencies([function.__module__]))
        self.source_paths = [Path(inspect.getfile(function)), *paths]
        self.source_hashes = list(map(_hash_file_once, self.source_paths))
        source_hash = _hash_repr(self.source_hashes, sys.version, numba.__version__, np.__version__)
        self.function_prefix = f"{function.__module__}.{function.__name__}-"
        self.version_prefix = f"{self.function_prefix}{source_hash}-"

    def load(self, key: object) -> Any:
        """Return the compiled code stored for `key`, or None."""
        with suppress(OSError):
            content = self._get_path(key).read_bytes()
            checksum, payload = content[:CHECKSUM_SIZE], content[CHECKSUM_SIZE:]
            if hashlib.sha256(payload).digest() == checksum and not self._is_source_edited():
                return pickle.loads(payload)
        return None

    def save(self, key: object, compiled_code: object) -> None:
        """Store `compiled_code` and delete the files of other source versions, if possible."""
        payload = dumps(compiled_code)
        with suppress(OSError):
            if self._is_source_edited():
                return
            for path in self.directory.glob(f"{self.function_prefix}*.nbc"):
                if not path.name.startswith(self.version_prefix):
                    path.unlink()
            write_bytes_atomically(self._get_path(key), hashlib.sha256(payload).digest() + payload)

    def flush(self) -> None:
        """Delete the function's files. Numba calls this from `recompile()`."""
        for path in self.directory.glob(f"{self.function_prefix}*.nbc"):
            path.unlink(missing_ok=True)

    def _is_source_edited(self) -> bool:
        # After an edit, a process can hold any mix of old and reloaded modules, which has no key.
        return list(map(_hash_file, self.source_paths)) != self.source_hashes

    def _get_path(self, key: object) -> Path:
        return self.directory / f"{self.version_prefix}{_hash_repr(key, self.line_number)}.nbc"


def _hash_repr(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:32]


def _hash_file(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


# The first call is at import, so that a later edit is not attributed to the code that is loaded.
_hash_file_once = cache(_hash_file)
