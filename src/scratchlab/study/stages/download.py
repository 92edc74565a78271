"""The download stage: fetch the public datasets that params.yaml names."""

from typing import get_args

from scratchlab.runtime.files import write_text_atomically
from scratchlab.study.config.paths import RAW_DIRECTORY
from scratchlab.study.config.schema import Config, DownloadedSource
lazy from scratchlab.datasets.public.catalog import download_dataset


def run_download(config: Config) -> None:
    # This file also keeps DVC from warning of an empty directory in a study with no download.
    write_text_atomically(
        RAW_DIRECTORY / "README", "The download stage keeps public datasets here.\n"
    )
    sources = {dataset.source for dataset in config.datasets.values()}
    for source in get_args(DownloadedSource):
        if source in sources:
            download_dataset(source, RAW_DIRECTORY)
