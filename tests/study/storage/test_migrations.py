import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from scratchlab.errors import InputError
from scratchlab.study.config.registry import get_registry_key
from scratchlab.study.config.schema import load_config
from scratchlab.study.evaluation.splits import take_rows
from scratchlab.study.examples.records import Examples
from scratchlab.study.storage.migrations.model import TRUSTED_TYPES
from scratchlab.study.storage.predictor import Predictor
from scratchlab.study.storage.prepared_dataset import PreparedDataset
from scratchlab.study.storage.records import FORMAT_VERSION
from scratchlab.study.storage.results import load_results
from scratchlab.study.storage.run_ids import RunIds
from scratchlab.study.storage.scores import Scores
from scratchlab.study.storage.sweep_results import load_sweeps
from tests.study.format_1 import assert_predict_is_unchanged, run_command, unpack_study

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def all_types_study(tmp_path_factory):
    return unpack_study(tmp_path_factory.mktemp("study"))


@pytest.fixture
def bundled_study(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack_study(tmp_path, "format-1"))


def assert_stored_scores(result, predictor):
    data, scores = PreparedDataset.load(result.dataset), Scores.load(result.directory)
    predictions = predictor.predict(take_rows(data.inputs, scores.row))
    assert predictions["prediction"].tolist() == [data.metadata.classes[k] for k in scores.y_pred]
    expected = np.exp(scores.values) if scores.are_log_probabilities else scores.values
    np.testing.assert_allclose(predictions.iloc[:, 1:], expected, rtol=0, atol=1e-6)


def test_every_model_gives_its_stored_scores_and_again_in_the_current_format(bundled_study):
    results = [r for r in load_results(load_config()) if r.implementation == "scratch"]
    assert len({get_registry_key(result.model) for result in results}) == 11
    for result in results:
        predictor = Predictor.load(result.directory)
        assert_stored_scores(result, predictor)
        predictor.save(Path("converted"))
        assert_stored_scores(result, Predictor.load(Path("converted")))


def test_records_are_read_under_the_current_keys(bundled_study):
    config = load_config()
    result = next(load_results(config))
    document = json.loads((result.directory / "result.json").read_text())
    assert result.fingerprint == document["identity"]
    assert result.validation_accuracy == document["ranking_accuracy"]
    [sweep] = load_sweeps(config)
    document = json.loads((sweep.directory / "result.json").read_text())
    assert sweep.get_axes() == {"n_neighbors": [1, 5]}
    assert sweep.rank_settings()[0] == ("knn", document["points"][document["best"]]["params"])
    assert sweep.points[0].fold_scores == document["points"][0]["fold_accuracies"]
    assert len(RunIds.read(Path("build/runs.json")).ids) == 25
    assert len(Examples.read(Path("results/examples.json")).examples) == 7


def test_fixture_holds_every_trusted_type(all_types_study):
    type_names = set()

    def record_type(node):
        if node.get("__loader__") == "ObjectNode":
            type_names.add(f"{node['__module__']}.{node['__class__']}")

    for path in all_types_study.glob("results/jobs/*/*/model.skops"):
        with zipfile.ZipFile(path) as archive:
            json.loads(archive.read("schema.json"), object_hook=record_type)
    assert type_names == TRUSTED_TYPES


@pytest.mark.parametrize("dataset", ["visits", "reviews", "parts", "points", "stripes"])
def test_predict_gives_the_output_of_format_1(all_types_study, dataset):
    models = [path.name.split(".")[1] for path in all_types_study.glob(f"expected/{dataset}.*")]
    assert len(models) > 6
    for model in models:
        assert_predict_is_unchanged(all_types_study, dataset, model)


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        ("params.yaml", "seed: 7", "seed: 8", "parameters of visits have changed"),
        ("params.yaml", "max_depth: 4", "max_depth: 5", "parameters of visits have changed"),
        ("params.yaml", "target: outcome", "target: outcome\n    metric: f1", "have changed"),
        ("data/own/visits/visits.csv", "North", "South", "visits.csv has changed"),
    ],
)
def test_predict_refuses_after_a_change(all_types_study, path, old, new, message):
    text = (all_types_study / path).read_text()
    (all_types_study / path).write_text(text.replace(old, new))
    try:
        rows = str(all_types_study / "new/visits.csv")
        output = run_command(all_types_study, "predict", "visits", rows, exit_code=1).output
        assert message in output and "run `dvc repro`" in output
        if not old.startswith("seed"):
            assert_predict_is_unchanged(all_types_study, "points")
    finally:
        (all_types_study / path).write_text(text)


def test_type_outside_the_list_is_refused_even_in_our_own_modules(bundled_study):
    path = Path("results/jobs/loan/id3.scratch/model.skops")
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content.replace(b'"ID3Classifier"', b'"Path"'))
    with pytest.raises(InputError, match=r"names the type 'scratchlab\.models\.tree\.id3\.Path'"):
        Predictor.load(path.parent)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(InputError, match=r"model\.skops is missing or damaged"):
        Predictor.load(path.parent)


@pytest.mark.parametrize("name", ["result.json", "description.json"])
def test_file_from_a_newer_release_is_refused_by_name(bundled_study, name):
    path = Path("results/jobs/loan/id3.scratch", name)
    path.write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match=f"{path} has format version {FORMAT_VERSION + 1}"):
        list(load_results(load_config())) and Predictor.load(path.parent)
