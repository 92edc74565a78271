"""Writers of small IDX files and archives."""

import gzip
import io
import struct
import tarfile
import zipfile

import numpy as np

TYPE_CODES = {"u1": 0x08, "i1": 0x09, "i2": 0x0B, "i4": 0x0C, "f4": 0x0D, "f8": 0x0E}


def encode_idx_header(shape, code=0x08):
    return struct.pack(f">2xBB{len(shape)}I", code, len(shape), *shape)


def encode_idx(array):
    header = encode_idx_header(array.shape, TYPE_CODES[array.dtype.str[1:]])
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def encode_tar(files):
    """Return an uncompressed archive of `{path or TarInfo: bytes}`."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name) if isinstance(name, str) else name
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def write_small_mirror(directory):
    """Write small, learnable substitutes for the public datasets, laid out as a mirror."""
    random = np.random.default_rng(0)
    files, posts = {}, {}
    for source in ("mnist", "fashion-mnist"):
        for split, rows in (("train", 90), ("t10k", 30)):
            labels = (np.arange(rows) % 3).astype(np.uint8)
            images = random.integers(0, 100, (rows, 6, 6), dtype=np.uint8)
            images[np.arange(rows), labels] += 150
            files[f"{source}/{split}-images-idx3-ubyte.gz"] = encode_idx(images)
            files[f"{source}/{split}-labels-idx1-ubyte.gz"] = encode_idx(labels)
    topics = {"rec.autos": "car wheel engine the of", "sci.space": "orbit moon rocket the of"}
    for split, rows in (("train", 30), ("test", 10)):
        for group, words in topics.items():
            for number in range(rows):
                post = f"Subject: {number}\n\n{' '.join(random.choice(words.split(), 12))}\n"
                posts[f"20news-bydate-{split}/{group}/{number}"] = post.encode()
    files["newsgroups/20news-bydate.tar.gz"] = encode_tar(posts)
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(gzip.compress(content, mtime=0))
    return directory


def generate_corrupt_copies(content, count, seed=0):
    """Yield copies with a few bytes changed, dropped or added, or with the end cut off."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        start = random.integers(len(content))
        noise = random.bytes(random.integers(1, 5))
        resume = random.choice([start, start + len(noise), start + 7, len(content)])
        yield content[:start] + noise + content[resume:]


def encode_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()
