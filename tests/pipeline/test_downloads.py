"""The download stage under DVC, which must keep the files that arrived before a fault."""

import pytest

from tests.datasets.faulty_server import FaultyServer
from tests.pipeline.harness import Study, wait_until

pytestmark = pytest.mark.slow
MNIST_PARAMS = """\
seed: 2020
datasets: {mnist: {source: mnist, train_rows: 100, test_rows: 100}}
jobs: {}
sweeps: {}
"""


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study").create(MNIST_PARAMS)


def test_with_no_network_the_error_says_what_to_do(study):
    study.environment.pop("SCRATCHLAB_MIRROR", None)
    output = study.run("dvc", "repro", succeeds=False)
    for expected in ("-ubyte.gz", "SCRATCHLAB_MIRROR", "make demo"):
        assert expected in output
    assert "Traceback" not in output


def test_faulty_and_killed_downloads_keep_the_complete_files(study, mirror):
    directory = study / "data/raw/mnist"
    with FaultyServer(mirror) as server:
        study.environment["SCRATCHLAB_MIRROR"] = f"{server.url}/mirror"
        # Of the four files, the first arrives by a redirect, and the second at the third attempt.
        server.faults["mirror"] = ["redirect", "stall", "early-end", None, 403, "html"]
        for reason in ("HTTP 403", "fail the checksum"):
            assert reason in study.run("dvc", "repro", succeeds=False)
            assert len(list(directory.iterdir())) == 2

        server.stalling.clear()
        server.faults["mirror"] = ["stall"]
        with study.start_repro() as (dvc, _):
            wait_until(server.stalling.is_set, dvc)

        server.requests.clear()
        assert "mnist: 200 rows, 10 classes" in study.run("dvc", "repro", "prepare@mnist")
        assert len(server.requests) == 2
    expected_names = {path.name for path in (mirror / "mnist").iterdir()}
    assert {path.name for path in directory.iterdir()} == expected_names
