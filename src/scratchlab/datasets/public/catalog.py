"""The public datasets: where they come from, what they must hold, and how they are read."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from scratchlab.datasets.dataset import Dataset
from scratchlab.datasets.formats.decompression import read_bytes
from scratchlab.datasets.formats.idx import read_idx_pair
from scratchlab.datasets.public.download import download_file
from scratchlab.datasets.public.newsgroups import read_archive, read_newsgroups
from scratchlab.errors import InputError


@dataclass
class PublicFile:
    name: str
    urls: list[str]
    content_sha256: str  # of the decompressed contents
    upstream_sha256: str | None = None  # of the publisher's file itself; sufficient on its own

    def is_valid_copy(self, path: Path) -> bool:
        if not path.is_file():
            return False
        if hashlib.sha256(path.read_bytes()).hexdigest() == self.upstream_sha256:
            return True
        try:
            return compute_content_sha256(path, self.name) == self.content_sha256
        except InputError:
            return False


def compute_content_sha256(path: Path, name: str) -> str:
    if not name.endswith(".tar.gz"):
        return hashlib.sha256(read_bytes(path)).hexdigest()
    digest = hashlib.sha256()
    for post_path, post in sorted(read_archive(path).items()):
        digest.update(b"%s\0%s\0" % (post_path.encode(), post))
    return digest.hexdigest()


def _list_idx_files(base_urls: list[str], checksums: list[str]) -> list[PublicFile]:
    names = [
        f"{split}-{part}-ubyte.gz"
        for split in ("train", "t10k")
        for part in ("images-idx3", "labels-idx1")
    ]
    return [
        PublicFile(name, [base_url + name for base_url in base_urls], checksum)
        for name, checksum in zip(names, checksums, strict=True)
    ]


PUBLIC_FILES = {
    "mnist": _list_idx_files(
        [
            "https://ossci-datasets.s3.amazonaws.com/mnist/",
            "https://storage.googleapis.com/cvdf-datasets/mnist/",
        ],
        [
            "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
        ],
    ),
    "fashion-mnist": _list_idx_files(
        [
            "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
            "https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion/",
        ],
        [
            "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
            "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
            "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
            "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
        ],
    ),
    "newsgroups": [
        PublicFile(
            "20news-bydate.tar.gz",
            [
                "https://ndownloader.figshare.com/files/5975967",
                "http://qwone.com/~jason/20Newsgroups/20news-bydate.tar.gz",
            ],
            content_sha256="3b65a435daaae14b23432bd1a210f5aaeca1e563a61d8a41be108bcdfd8ffaee",
            upstream_sha256="8f1b2514ca22a5ade8fbb9cfa5727df95fa587f4c87b786e15c759fa66d95610",
        )
    ],
}
_IMAGE_ATTRIBUTIONS = {
    "mnist": "MNIST: LeCun, Cortes and Burges",
    "fashion-mnist": "Fashion-MNIST: Xiao, Rasul and Vollgraf (MIT licence)",
}


def download_dataset(source: str, directory: str | Path) -> None:
    """Download the dataset's files into `directory/source/`, keeping valid existing files."""
    for path, file in zip(_get_paths(source, directory), PUBLIC_FILES[source], strict=True):
        download_file(path, f"{source}/{file.name}", file.urls, file.is_valid_copy)


def read_public_dataset(
    source: str,
    directory: str | Path,
    remove: Collection[str] = (),
    categories: Collection[str] | None = None,
) -> Dataset:
    """Read a downloaded dataset. `remove` and `categories` apply to newsgroups only."""
    paths = _get_paths(source, directory)
    if source == "newsgroups":
        return read_newsgroups(paths[0], remove, categories)
    if remove or categories:
        raise InputError(
            f"`remove` and `categories` are for newsgroups: delete them from {source}."
        )
    train, image_shape = read_idx_pair(*paths[:2])
    test, _ = read_idx_pair(*paths[2:])
    return Dataset(
        train,
        test,
        image_shape=image_shape,
        file_layout={"image_shape": list(image_shape)},
        attribution=_IMAGE_ATTRIBUTIONS[source],
    )


def _get_paths(source: str, directory: str | Path) -> list[Path]:
    if source not in PUBLIC_FILES:
        raise InputError(
            f"There is no public dataset {source!r}: choose from {', '.join(PUBLIC_FILES)}."
        )
    return [Path(directory, source, file.name) for file in PUBLIC_FILES[source]]
