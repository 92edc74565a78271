"""IDX, the format of MNIST.

A file is two zero bytes, a byte for the element type, a byte for the number of dimensions, a
32-bit size per dimension, and the elements in row-major order. All numbers are big-endian.
"""

import math
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchlab.datasets.dataset import Rows, to_labels
from scratchlab.datasets.formats.decompression import read_bytes, read_prefix
from scratchlab.errors import InputError

ELEMENT_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def is_idx_file(path: Path) -> bool:
    return _has_idx_signature(read_prefix(path, 4))


def _has_idx_signature(content: bytes | bytearray) -> bool:
    return len(content) >= 4 and content[:2] == b"\0\0" and content[2] in ELEMENT_TYPES


def read_idx(path: str | Path) -> NDArray[Any]:
    """Return the array in an IDX file, writable and in native byte order.

    Parameters
    ----------
    path : str or Path
        The file, which may be compressed. MNIST is distributed in this format.

    Returns
    -------
    ndarray
        The file's shape and element type, such as uint8 (images, height, width).

    Examples
    --------
    >>> from pathlib import Path
    >>> from scratchlab import read_idx
    >>> size = Path("labels.idx").write_bytes(bytes([0, 0, 8, 1, 0, 0, 0, 3, 7, 2, 1]))
    >>> read_idx("labels.idx")
    array([7, 2, 1], dtype=uint8)
    """
    content = read_bytes(Path(path))
    if not _has_idx_signature(content):
        raise InputError(f"{path} is not an IDX file: it starts with {bytes(content[:16])!r}.")
    dtype, dimension_count = np.dtype(ELEMENT_TYPES[content[2]]), content[3]
    data_offset = 4 + 4 * dimension_count
    if len(content) < data_offset:
        raise InputError(f"{path} is truncated inside its header: get a new copy.")
    shape = struct.unpack_from(f">{dimension_count}I", content, 4)
    expected_size, actual_size = math.prod(shape) * dtype.itemsize, len(content) - data_offset
    if expected_size != actual_size:
        raise InputError(
            f"{path} is corrupt or truncated: its header declares the shape {shape}, which does "
            f"not fit its {actual_size:,} bytes of data. Get a new copy."
        )
    try:
        array = np.frombuffer(content, dtype, offset=data_offset).reshape(shape)
    except ValueError as error:
        raise InputError(f"{path} has a shape that no array can have ({error}).") from None
    return array.astype(dtype.newbyteorder("="), copy=False)


def read_images(path: str | Path) -> tuple[NDArray[Any], tuple[int, ...]]:
    """Return one row of pixels per image, and the shape of an image."""
    images = read_idx(path)
    if images.ndim < 2 or images.size == 0:
        raise InputError(
            f"{path} has the shape {images.shape}, so it holds no images: name the file of images."
        )
    if images.dtype.kind == "f" and not np.isfinite(images).all():
        raise InputError(f"{path} holds NaN or infinite pixels: replace them with numbers.")
    return images.reshape(len(images), -1), images.shape[1:]


def read_idx_pair(images: str | Path, labels: str | Path) -> tuple[Rows, tuple[int, ...]]:
    """Return labelled rows of pixels, and the shape of an image."""
    pixels, image_shape = read_images(images)
    classes = read_idx(labels)
    if classes.ndim == 0 or classes.size != len(classes):
        raise InputError(
            f"{labels} has the shape {classes.shape}, not one label per image: name the file of "
            "labels."
        )
    if len(classes) != len(pixels):
        raise InputError(
            f"{images} has {len(pixels):,} images but {labels} has {len(classes):,} labels: "
            "name two files that belong together."
        )
    if classes.dtype.kind == "f" and not np.isfinite(classes).all():
        raise InputError(f"{labels} holds NaN or infinite labels: give every image a class.")
    return Rows(pixels, to_labels(classes.ravel())), image_shape


def check_image_shape(path: Path, shape: tuple[int, ...], expected: Sequence[int]) -> None:
    if shape not in (tuple(expected), (math.prod(expected),)):
        raise InputError(
            f"{path} has images of shape {shape}: resize them to {tuple(expected)}, as in training."
        )
