import numpy as np
import pytest
from scipy import sparse

from scratchlab.datasets.bundled import iris
from scratchlab.datasets.dataset import Dataset, Rows, to_labels
from scratchlab.study.stages.train import summarize_result
from scratchlab.study.storage.predictor import Predictor
from scratchlab.study.storage.scores import VALIDATION_SCORES_FILE, Scores
from scratchlab.study.workspace.default_models import choose_models
from tests.study.evaluation.simulations import simulate_drift
from tests.study.in_process import make_table, save_dataset, train_model


@pytest.fixture(autouse=True)
def study_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("implementation", ["scratch", "sklearn"])
@pytest.mark.parametrize(
    "model", ["gaussian_nb", "knn", "logistic", "svm", "cart", "categorical_nb"]
)
def test_a_wide_noise_column_does_not_hide_a_narrow_informative_one(model, implementation):
    random = np.random.default_rng(0)
    y = np.arange(200) % 2
    save_dataset(
        make_table(
            y, ratio=(y + random.normal(0, 0.1, 200)) / 1000, revenue=random.normal(0, 1e7, 200)
        ),
        repeats=1,
    )
    assert train_model(model, implementation=implementation, repeats=1).metrics["accuracy"] > 0.85


def test_rare_categories_do_not_outweigh_an_informative_number():
    random = np.random.default_rng(0)
    y = (np.arange(1000) % 10 == 0).astype(int)
    shops = [f"shop {index}" for index in random.integers(60, size=1000)]
    data = save_dataset(make_table(y, amount=random.normal(3 * y), shop=shops), repeats=1)
    settings = choose_models(data.metadata)["gaussian_nb"]
    assert train_model("gaussian_nb", {}, repeats=1).metrics["roc_auc"] < 0.7
    assert train_model("gaussian_nb", settings, repeats=1).metrics["roc_auc"] > 0.95


@pytest.mark.parametrize("evaluation", ["holdout", "cross-validation"])
def test_several_seeds_keep_the_first_result_and_redraw_the_splits(evaluation):
    save_dataset(iris(), evaluation=evaluation)
    single, repeated = (train_model("gaussian_nb", seeds=seeds) for seeds in ([0], [0, 1, 2]))
    assert single.seed_metrics == []
    assert repeated.metrics == repeated.seed_metrics[0] == single.metrics
    assert len({metrics["log_loss"] for metrics in repeated.seed_metrics}) == 3


def test_a_parameter_that_the_twin_lacks_is_reported():
    save_dataset(iris())
    result = train_model("knn", {"tie_break": "nearest", "scaling": "minmax"}, "sklearn", repeats=1)
    assert result.unmatched_params == ["tie_break"]
    assert "ran without tie_break" in summarize_result(result, "accuracy")
    assert result.dataset_options["scaling"] == "minmax"


def test_rows_in_time_order_calibrate_on_training_rows_and_train_on_all():
    data = save_dataset(simulate_drift(np.random.default_rng(0))[0], time_column="recorded")
    result = train_model("gaussian_nb")
    assert Scores.load(result.directory, VALIDATION_SCORES_FILE).row.max() < data.test.min()
    assert Predictor.load(result.directory).estimator.class_count_.sum() == len(data.labels)


def test_sparse_rows_are_never_made_dense():
    y = np.arange(60) % 2
    X = sparse.csr_array((np.arange(1.0, 61), y, np.arange(61)), (60, 3))
    save_dataset(Dataset(Rows(X, to_labels(y)), columns=dict.fromkeys("abc", "numeric")))
    result = train_model("logistic", repeats=1)
    assert result.metrics["accuracy"] > 0.9
    assert sparse.issparse(Predictor.load(result.directory).featurizer.transform(X))
    assert train_model("cart", implementation="sklearn", repeats=1).metrics["accuracy"] > 0.9
    assert train_model("gaussian_nb", implementation="sklearn").status == "skipped"
