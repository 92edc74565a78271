import pytest
from ruamel.yaml import YAML

from scratchlab.errors import InputError
from scratchlab.study.config.estimators import build_estimator, find_unmatched_parameters
from scratchlab.study.config.registry import MODEL_REGISTRY
from scratchlab.study.config.schema import load_config
from scratchlab.study.config.validation import check_parameters
from scratchlab.study.workspace.pipeline_files import TEMPLATE_DIRECTORY

VALID_PARAMS = """\
seed: 1
datasets:
  iris: {source: iris}
jobs:
  one: {dataset: iris, models: {knn: {n_neighbors: 3}}}
sweeps: {}
"""


@pytest.mark.parametrize("name", ["params.yaml", "params.offline.yaml"])
def test_the_shipped_params_are_valid(name):
    config = load_config(TEMPLATE_DIRECTORY / name)
    check_parameters(config)
    assert {model for job in config.jobs.values() for model in job.models} == set(MODEL_REGISTRY)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seed", "sead", "sead: unknown key; did you mean seed?"),
        ("seed: 1", "seed: true", "seed: Input should be a valid integer, not True"),
        ("seed: 1", "seed: [1, 2, 1]", "seed: lists a value twice"),
        ("{n_neighbors: 3}", "0", "models.knn: Input should be a valid dictionary, not 0"),
        (
            "source: iris",
            "source: iris, metric: auc",
            "iris.metric: Input should be 'accuracy', 'bal",
        ),
        (": 3", ": 3, scaling: log", "models.knn.scaling: Input should be 'auto', 'standard'"),
        (": 3", ": 3, features: {mindf: 2}", "knn.features.mindf: unknown parameter; did you mean"),
        (": 3", ": 3, twin: true", "models.knn.twin: give the twin's own parameters"),
        ("seed: 1", "seed: -1", "seed: Input should be greater than or equal to 0, not -1"),
        ("source: iris", "sorce: iris", "datasets.iris.sorce: unknown key; did you mean source?"),
        ("source: iris", "source: irs", "datasets.iris.source: Input should be 'mnist'"),
        ("source: iris", "", "datasets.iris: give a `source`"),
        ("source: iris", "source: iris, test_size: 2", "test_size: Input should be less than 1"),
        ("source: iris", "source: iris, remove: [quotes]", "only for `source: newsgroups`"),
        ("source: iris", "source: iris, target: x", "iris.target: is for your own files"),
        ("source: iris", "source: iris, text: {mindf: 2}", "text.mindf: unknown parameter; did"),
        ("source: iris", "source: iris, text: {min_df: -2}", "datasets.iris.text: The 'min_df'"),
        ("dataset: iris", "dataset: Iris", "one.dataset: no dataset is called Iris; did you mean"),
        ("knn", "kmn", "models.kmn: unknown model kmn; did you mean knn?"),
        ("n_neighbors", "k", "models.knn.k: unknown parameter; use one of"),
        (": 3", ": 0", "jobs.one.models.knn: The 'n_neighbors' parameter"),
        (": 3", ": 3, twin: {leaf: 3}", "models.knn.twin.leaf: unknown parameter"),
        ("one:", "a.b:", "jobs.a.b: start the name with a letter"),
        ("one:", "a;b:", "jobs.a;b: start the name with a letter"),
        ("one:", "7:", "jobs.7.[key]: Input should be a valid string"),
        ("jobs:", "jobs:\n  two: {dataset: iris, models: {knn: }}", "call this one knn-2"),
        ("jobs:", "jobs:\n  ONE: {dataset: iris, models: {cart: }}", "only in letter case"),
        ("jobs:", "seed: 2\njobs:", 'line 4: found duplicate key "seed"'),
    ],
)
def test_an_error_gets_one_line_naming_the_key(tmp_path, old, new, message):
    path = tmp_path / "params.yaml"
    path.write_text(VALID_PARAMS.replace(old, new))
    with pytest.raises(InputError) as caught:
        check_parameters(load_config(path))
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


def test_both_implementations_get_the_same_parameters():
    params = YAML(typ="safe").load("{C: 1e-07, class_weight: {b: 3}, twin: {solver: saga}}")
    estimator, twin = (
        build_estimator("logistic-2", implementation, params, 5, ["a", "b"])
        for implementation in ("scratch", "sklearn")
    )
    assert estimator.C == twin.C == 1e-7
    assert estimator.class_weight == twin.class_weight == {1: 3}
    assert (twin.solver, twin.random_state) == ("saga", 5)
    assert estimator.solver != "saga"


def test_a_parameter_that_the_twin_spells_differently_is_translated():
    assert float("inf") == build_estimator("logistic", "sklearn", {"penalty": None}, 0).C
    assert find_unmatched_parameters("logistic", {"penalty": None, "n_jobs": 1}) == ["n_jobs"]
