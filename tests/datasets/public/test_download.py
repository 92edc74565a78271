import base64
import gzip
import hashlib
import subprocess
import sys
from dataclasses import replace

import pytest
import tenacity

from scratchlab.datasets.public import catalog, download
from scratchlab.datasets.public.catalog import download_dataset, read_public_dataset
from scratchlab.errors import InputError
from tests.datasets.faulty_server import FaultyServer, build_setup_script, build_test_catalog
from tests.datasets.small_files import write_small_mirror

REAL_FILES = dict(catalog.PUBLIC_FILES)
ARCHIVE = "newsgroups/20news-bydate.tar.gz"


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Replaces the public sources in every test here."""
    monkeypatch.delenv("SCRATCHLAB_MIRROR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.5)
    monkeypatch.setattr(download._read_url.retry, "wait", tenacity.wait_none())
    with FaultyServer(write_small_mirror(tmp_path / "served")) as server:
        monkeypatch.setattr(
            catalog, "PUBLIC_FILES", build_test_catalog(server.url, server.directory)
        )
        yield server


@pytest.fixture
def raw_directory(tmp_path):
    return tmp_path / "raw"


def get_requested_sites(server):
    return [site for site, _, _ in server.requests]


def list_file_names(directory):
    return sorted(path.name for path in directory.iterdir())


@pytest.mark.parametrize(
    ("source", "rows"), [("mnist", (90, 30)), ("fashion-mnist", (90, 30)), ("newsgroups", (60, 20))]
)
def test_downloads_then_reads(server, raw_directory, source, rows):
    download_dataset(source, raw_directory)
    data = read_public_dataset(source, raw_directory)
    assert (len(data.train.inputs), len(data.test.labels)) == rows
    assert data.attribution
    assert list_file_names(raw_directory / source) == list_file_names(server.directory / source)


@pytest.mark.parametrize(
    ("faults", "expected_sites"),
    [
        ([403], ["first", "second"]),
        (["html"], ["first", "second"]),
        (["redirect"], ["first", "elsewhere"]),
        (["stall"], ["first", "first"]),
        ([503, "hang-up"], ["first"] * 3),
        (["early-end"] * 3, ["first"] * 3 + ["second"]),
    ],
)
def test_recovers_from_faults(server, raw_directory, faults, expected_sites):
    server.faults["first"] = list(faults)
    download_dataset("newsgroups", raw_directory)
    assert get_requested_sites(server) == expected_sites
    assert (raw_directory / ARCHIVE).read_bytes() == (server.directory / ARCHIVE).read_bytes()


@pytest.mark.parametrize(
    ("fault", "reason"), [(403, "HTTP 403"), ("html", "checksum"), ("early-end", "ended early")]
)
def test_a_failure_keeps_only_valid_files(server, raw_directory, fault, reason):
    server.faults.update(first=[None] + [fault] * 3, second=[fault] * 3)
    with pytest.raises(InputError, match=f"mnist/train-labels-idx1-ubyte.gz.*{reason}"):
        download_dataset("mnist", raw_directory)
    assert list_file_names(raw_directory / "mnist") == ["train-images-idx3-ubyte.gz"]
    server.faults.clear()
    server.requests.clear()
    download_dataset("mnist", raw_directory)
    assert len(server.requests) == 3


def test_an_oversized_response_is_refused(raw_directory, monkeypatch):
    monkeypatch.setattr(download, "MAX_DOWNLOAD_BYTES", 100)
    with pytest.raises(InputError, match="exceeds 100 bytes"):
        download_dataset("newsgroups", raw_directory)


def test_only_a_corrupt_file_is_fetched_again(server, raw_directory):
    download_dataset("mnist", raw_directory)
    recompressed, corrupt, *_ = sorted((raw_directory / "mnist").iterdir())
    recompressed.write_bytes(
        gzip.compress(gzip.decompress(recompressed.read_bytes()), compresslevel=1)
    )
    corrupt.write_bytes(corrupt.read_bytes()[:-5])
    server.requests.clear()
    download_dataset("mnist", raw_directory)
    assert [path for _, path, _ in server.requests] == [f"mnist/{corrupt.name}"]


def test_the_upstream_checksum_is_enough_by_itself(server):
    archive = server.directory / ARCHIVE
    file = replace(catalog.PUBLIC_FILES["newsgroups"][0], content_sha256="0" * 64)
    assert not file.is_valid_copy(archive)
    file.upstream_sha256 = hashlib.sha256(archive.read_bytes()).hexdigest()
    assert file.is_valid_copy(archive)


def test_with_no_network_the_message_names_the_alternatives(server, raw_directory):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=f"{ARCHIVE}.*no connection.*SCRATCHLAB_MIRROR.*make demo"):
        download_dataset("newsgroups", raw_directory)


@pytest.mark.parametrize("mirror_type", ["directory", "file URL", "URL"])
def test_the_mirror_comes_first(server, raw_directory, monkeypatch, mirror_type):
    mirrors = {
        "directory": str(server.directory),
        "file URL": server.directory.as_uri(),
        "URL": f"{server.url}/mirror/",
    }
    monkeypatch.setenv("SCRATCHLAB_MIRROR", mirrors[mirror_type])
    download_dataset("newsgroups", raw_directory)
    assert get_requested_sites(server) == (["mirror"] if mirror_type == "URL" else [])
    assert (raw_directory / ARCHIVE).is_file()


def test_a_mirror_without_the_file_is_skipped(server, raw_directory, tmp_path, monkeypatch):
    monkeypatch.setenv("SCRATCHLAB_MIRROR", str(tmp_path / "nowhere"))
    download_dataset("newsgroups", raw_directory)
    assert get_requested_sites(server) == ["first"]


@pytest.mark.parametrize("fault", [403, "html", "early-end"])
def test_credentials_are_sent_but_never_shown(server, raw_directory, monkeypatch, capfd, fault):
    url = server.url.replace("//", "//reader:s3cret@")
    monkeypatch.setenv("SCRATCHLAB_MIRROR", f"{url}/mirror?token=s3cret")
    server.faults.update(mirror=[fault] * 3, first=[403], second=[403])
    with pytest.raises(InputError) as caught:
        download_dataset("newsgroups", raw_directory)
    sent = "Basic " + base64.b64encode(b"reader:s3cret").decode()
    assert server.requests[0] == ("mirror", ARCHIVE, sent)
    assert "s3cret" not in str(caught.value) + "".join(capfd.readouterr())


@pytest.mark.slow
def test_a_killed_download_leaves_nothing_partial(server, raw_directory):
    server.faults["first"] = [None, "stall"]
    script = (
        build_setup_script(server, timeout_seconds=60)
        + f"catalog.download_dataset('mnist', {str(raw_directory)!r})"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        stalled = server.stalling.wait(60)
        process.kill()
    assert stalled
    assert list_file_names(raw_directory / "mnist") == ["train-images-idx3-ubyte.gz"]
    (raw_directory / "mnist" / ".train-images-idx3-ubyte.gz.unchecked").write_bytes(
        b"killed while checking"
    )
    download_dataset("mnist", raw_directory)
    assert list_file_names(raw_directory / "mnist") == list_file_names(server.directory / "mnist")


def test_refusals(raw_directory):
    with pytest.raises(InputError, match="choose from mnist"):
        download_dataset("minst", raw_directory)
    with pytest.raises(InputError, match="for newsgroups"):
        read_public_dataset("mnist", raw_directory, remove=["headers"])
    raw_directory.touch()
    with pytest.raises(InputError, match="Cannot write"):
        download_dataset("mnist", raw_directory)


@pytest.mark.slow
@pytest.mark.parametrize("source", REAL_FILES)
def test_the_real_files_pass_their_checksums(mirror, source):
    assert all(file.is_valid_copy(mirror / source / file.name) for file in REAL_FILES[source])
