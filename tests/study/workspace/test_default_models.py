import pytest

from scratchlab.datasets.bundled import iris
from scratchlab.study.workspace.default_models import choose_models, choose_sweeps
from tests.study.in_process import prepare_in_memory

SLOW_MODELS = {"knn", "kernel_svm", "random_forest", "adaboost", "gradient_boosting"}


def make_metadata(row_count, class_count=3):
    changes = {
        "train_rows": row_count * 3 // 4,
        "test_rows": row_count // 4,
        "classes": list(map(str, range(class_count))),
    }
    return prepare_in_memory(iris()).metadata.model_copy(update=changes)


@pytest.mark.parametrize(
    ("row_count", "class_count", "with_twin", "without_twin"),
    [
        (5000, 3, SLOW_MODELS, set()),
        (5000, 100, {"knn", "kernel_svm"}, set()),
        (20_000, 3, SLOW_MODELS - {"kernel_svm"}, {"kernel_svm"}),
        (40_000, 10, {"knn", "random_forest", "adaboost"}, {"gradient_boosting"}),
        (1_000_000, 3, set(), {"gradient_boosting"}),
    ],
)
def test_models_and_twins_suit_the_size(row_count, class_count, with_twin, without_twin):
    models = choose_models(make_metadata(row_count, class_count))
    assert {key for key in SLOW_MODELS if models.get(key) == {}} == with_twin
    assert {key for key in SLOW_MODELS if models.get(key) == {"twin": False}} == without_twin


def test_only_a_large_sweep_is_sampled():
    for row_count, expected in ((5000, None), (1_000_000, 20_000)):
        [sweep] = choose_sweeps(make_metadata(row_count), ["gradient_boosting"]).values()
        assert sweep.get("train_rows") == expected
