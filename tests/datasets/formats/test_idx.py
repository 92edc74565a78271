import gzip

import numpy as np
import pytest

from scratchlab.datasets.formats.idx import read_idx, read_idx_pair
from scratchlab.errors import InputError
from tests.datasets.small_files import (
    TYPE_CODES,
    encode_idx,
    encode_idx_header,
    generate_corrupt_copies,
)

IMAGES = np.arange(24, dtype=np.uint8).reshape(4, 3, 2)


@pytest.mark.parametrize("element", TYPE_CODES)
@pytest.mark.parametrize("shape", [(), (0,), (5,), (2, 3), (2, 3, 4)])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_reads_every_element_type(write_file, element, shape, compress):
    array = np.random.default_rng(0).uniform(-100, 100, shape).astype(int).astype(element)
    read = read_idx(write_file(compress(encode_idx(array))))
    np.testing.assert_array_equal(read, array, strict=True)
    assert read.flags.writeable
    assert read.flags.aligned


def test_elements_are_big_endian(write_file):
    assert read_idx(write_file(b"\0\0\x0b\x01\0\0\0\x02\x01\x02\xff\xfe")).tolist() == [258, -2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an IDX file"),
        (b"<html>Not found</html>", "not an IDX file"),
        (encode_idx_header([1], code=0x0A) + b"x", "not an IDX file"),
        (encode_idx_header([2, 2])[:-1], "inside its header"),
        (encode_idx_header([2**32 - 1] * 3), "declares the shape"),
        (gzip.compress(encode_idx_header([2**20, 2**20])), "declares the shape"),
        (encode_idx(IMAGES)[:-1], "truncated"),
        (encode_idx(IMAGES) + b"x", "declares the shape"),
        (gzip.compress(encode_idx(IMAGES))[:-9], "truncated"),
        (encode_idx_header([1] * 255) + b"x", "no array can have"),
        (encode_idx_header([0] + [2**32 - 1] * 3), "no array can have"),
    ],
    ids=range(11),
)
def test_refuses_bad_files(write_file, content, message):
    with pytest.raises(InputError, match=message):
        read_idx(write_file(content))


@pytest.mark.parametrize("shape", [[1], [900, 1000, 1000]])
def test_refuses_a_gzip_bomb(write_file, shape):
    bomb = gzip.compress(encode_idx_header(shape)) + gzip.compress(bytes(10**6)) * 900
    with pytest.raises(InputError, match="bomb"):
        read_idx(write_file(bomb))


def test_refuses_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent"):
        read_idx(tmp_path / "absent")


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.slow
def test_a_corrupt_file_is_refused_or_read_completely(write_file, compress):
    refusal_count = 0
    for content in generate_corrupt_copies(compress(encode_idx(IMAGES)), 500):
        try:
            assert read_idx(write_file(content)).size == IMAGES.size
        except InputError:
            refusal_count += 1
    assert refusal_count > 250


def test_reads_a_pair(write_file):
    labels = np.array([7, 10, 7, 0], dtype=np.uint8)
    rows, shape = read_idx_pair(
        write_file(encode_idx(IMAGES), "x"), write_file(encode_idx(labels), "y")
    )
    assert shape == (3, 2)
    assert rows.inputs[1].tolist() == [6, 7, 8, 9, 10, 11]
    assert rows.labels.tolist() == ["7", "10", "7", "0"]


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        (IMAGES, np.zeros(3, "u1"), "4 images but .* 3 labels"),
        (np.zeros(4, "u1"), IMAGES, "holds no images"),
        (IMAGES[:, :0], np.zeros(4, "u1"), "holds no images"),
        (IMAGES, IMAGES, "not one label per image"),
        (np.full((4, 2), np.nan), np.zeros(4, "u1"), "NaN or infinite pixels"),
        (IMAGES, np.full(4, np.nan), "NaN or infinite labels"),
    ],
)
def test_refuses_a_bad_pair(write_file, images, labels, message):
    with pytest.raises(InputError, match=message):
        read_idx_pair(write_file(encode_idx(images), "x"), write_file(encode_idx(labels), "y"))
