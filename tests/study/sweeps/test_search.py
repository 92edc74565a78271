import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, MinMaxScaler, StandardScaler

from scratchlab.datasets.dataset import Dataset, Rows, build_corpus, to_labels
from scratchlab.errors import InputError
from scratchlab.study.evaluation.splits import make_folds, sample_rows
from scratchlab.study.execution.worker import WorkerError
from scratchlab.study.stages.sweep import summarize_sweep
from scratchlab.study.storage.prepared_dataset import PreparedDataset
from scratchlab.study.storage.scores import Scores
from scratchlab.study.storage.sweep_results import Point, SweepResult


def load_folds(config):
    data = PreparedDataset.load("data")
    structure = data.structure.take(data.train)
    return data, make_folds(structure, config.sweeps["trial"].folds, config.seed)


def make_posts(class_count=3):
    random = np.random.default_rng(0)
    labels = random.integers(class_count, size=240)
    texts = [" ".join(f"w{n}" for n in random.geometric(0.02, 12) + 4 * label) for label in labels]
    return Dataset(build_corpus(texts, labels.astype(str).tolist()), columns={"text": "text"})


def test_train_rows_limits_the_rows_of_the_folds_and_of_the_refit(make_study, search):
    dataset, grid = {"source": "digits", "evaluation": "holdout"}, {"alpha": [1.0]}
    all_rows_result = search(make_study(dataset, "multinomial_nb", grid))
    config = make_study(dataset, "multinomial_nb", grid, train_rows=100)
    result, data = search(config), PreparedDataset.load("data")
    rows = sample_rows(data.labels[data.train], 100, config.seed)
    X, y = data.inputs[rows], data.labels[rows]
    folds = make_folds(data.structure.take(rows), 5, config.seed)
    expected = cross_val_score(MultinomialNB(), X, y, cv=folds).tolist()
    assert result.best_point.fold_scores == expected != all_rows_result.best_point.fold_scores
    expected = MultinomialNB().fit(X, y).score(data.inputs[data.test], data.labels[data.test])
    assert result.test_metrics["accuracy"] == expected


def test_a_text_sweep_equals_a_scikit_learn_pipeline_refitted_in_each_fold(make_study, search):
    grids = [
        {"alpha": [0.01, 1.0], "min_df": [1, 6], "ngram_range": [[1, 1], [1, 2]], "norm": [None]},
        {"alpha": [0.5], "vectorizer": ["counts"]},
    ]
    dataset, params = {"source": "posts", "text": {"min_df": 3}}, {"fit_prior": False}
    config = make_study(dataset, "multinomial_nb", grids, params=params, folds=3, data=make_posts())
    result = search(config)

    def build_twin(alpha, vectorizer="tfidf", ngram_range=(1, 1), min_df=3, **options):
        vectorizer_type = {"tfidf": TfidfVectorizer, "counts": CountVectorizer}[vectorizer]
        return make_pipeline(
            vectorizer_type(min_df=min_df, ngram_range=tuple(ngram_range), **options),
            MultinomialNB(alpha=alpha, fit_prior=False),
        )

    data, folds = load_folds(config)
    texts, labels = data.inputs["text"].to_numpy(dtype=object), data.labels
    assert len({point.score for point in result.points}) > 4
    for point in result.points:
        expected = cross_val_score(build_twin(**point.params), texts, labels, cv=folds)
        assert point.fold_scores == expected.tolist()
    assert result.best_point.score == max(point.score for point in result.points)
    twin = build_twin(**result.best_point.params).fit(texts[data.train], labels[data.train])
    assert result.test_metrics["accuracy"] == twin.score(texts[data.test], labels[data.test])
    scores = Scores.load(result.directory)
    assert scores.row.tolist() == data.test.tolist()
    np.testing.assert_allclose(scores.values, twin.predict_log_proba(texts[data.test]), atol=1e-12)


@pytest.mark.parametrize(
    ("metric", "scoring"),
    [("macro_f1", "f1_macro"), ("roc_auc", "roc_auc"), ("log_loss", "neg_log_loss")],
)
def test_points_are_scored_and_ranked_by_the_datasets_metric(make_study, search, metric, scoring):
    dataset, grid = {"source": "posts", "metric": metric}, {"alpha": [0.001, 1.0, 100.0]}
    config = make_study(dataset, "multinomial_nb", grid, folds=2, data=make_posts(2))
    result, (data, folds) = search(config), load_folds(config)
    twins = [make_pipeline(TfidfVectorizer(), MultinomialNB(alpha=a)) for a in grid["alpha"]]
    texts = data.inputs["text"].to_numpy(dtype=object)
    expected = np.array(
        [cross_val_score(twin, texts, data.labels, cv=folds, scoring=scoring) for twin in twins]
    )
    np.testing.assert_allclose([point.fold_scores for point in result.points], abs(expected))
    assert result.rank_points() == np.argsort(-expected.mean(axis=1)).tolist()


def test_several_models_and_their_table_options_meet_in_one_sweep(make_study, search):
    grids = [
        {"model": "gaussian_nb", "var_smoothing": [0.5], "scaling": ["minmax", "none"]},
        {"model": "bernoulli_nb", "scaling": ["standard"]},
        {"model": "categorical_nb", "bins": [2, 6]},
    ]
    config = make_study("iris", None, grids)
    result, (data, folds) = search(config), load_folds(config)
    twins = [
        make_pipeline(MinMaxScaler(), GaussianNB(var_smoothing=0.5)),
        GaussianNB(var_smoothing=0.5),
        make_pipeline(StandardScaler(), BernoulliNB()),
    ]
    for point, twin in zip(result.points, twins, strict=False):
        expected = cross_val_score(twin, data.inputs, data.labels, cv=folds)
        assert point.fold_scores == expected.tolist()
    assert result.points[3].score + 0.05 < result.points[4].score
    assert result.rank_settings()[0] == (result.best_point.model, result.best_point.params)


def test_binarize_sets_the_datasets_threshold(make_study, search):
    grid, params = {"binarize": [2, 13]}, {"min_categories": 2}
    config = make_study("digits", "categorical_nb", grid, params=params, folds=2)
    data, folds = load_folds(config)
    for point in search(config).points:
        binarizer = Binarizer(threshold=point.params["binarize"])
        twin = make_pipeline(binarizer, CategoricalNB(min_categories=2))
        expected = cross_val_score(twin, data.inputs, data.labels, cv=folds)
        assert point.fold_scores == expected.tolist()


def test_train_size_is_a_fraction_or_a_count_of_each_folds_training_rows(make_study, search):
    config = make_study("iris", "gaussian_nb", {"train_size": [9, 0.25, 1.0]}, folds=2)
    result, (data, folds) = search(config), load_folds(config)
    for point, size in zip(result.points, [9, 14, 57], strict=True):
        splits = [(a[sample_rows(data.labels[a], size, config.seed)], b) for a, b in folds]
        expected = cross_val_score(GaussianNB(), data.inputs, data.labels, cv=splits)
        assert point.fold_scores == expected.tolist()
    assert result.rank_settings() == [("gaussian_nb", {})]
    with pytest.raises(WorkerError, match=r"grid.train_size: a fold trains on \d+ rows"):
        search(make_study("iris", "gaussian_nb", {"train_size": [0.5, 100]}))


def test_the_test_rows_do_not_affect_the_choice(make_study, search):
    config = make_study("digits", "gaussian_nb", {"var_smoothing": [1e-9, 0.1, 10]})
    before, data = search(config), PreparedDataset.load("data")
    data.labels[data.test] = (data.labels[data.test] + 1) % 10
    data.inputs[data.test] = data.inputs[data.test, ::-1]
    data.save()
    after = search(config)
    assert (after.points, after.best) == (before.points, before.best)
    assert after.test_metrics["accuracy"] < 0.3 < 0.8 < before.test_metrics["accuracy"]


def test_duplicates_of_a_document_stay_in_one_fold(make_study, search):
    # Each document has words of its own, so only a duplicate could reveal its label.
    texts = [f"only{n} here{n}" for n in range(60)] * 4
    data = Dataset(build_corpus(texts, ["x", "y"] * 120), columns={"text": "text"})
    result = search(make_study("posts", "multinomial_nb", {"alpha": [0.1]}, data=data))
    assert result.points[0].score < 0.6


@pytest.mark.parametrize("key", ["group_column", "time_column"])
def test_folds_respect_groups_and_time(make_study, search, key):
    # `code` reveals a block's label to a model that has trained on another row of that block.
    random, blocks = np.random.default_rng(0), np.arange(600) // 4
    table = pd.DataFrame({"block": blocks * 1.0, "code": blocks.astype(str)})
    rows = Rows(
        table.assign(noise=random.random(600)), to_labels(random.integers(2, size=150)[blocks])
    )
    data = Dataset(rows, columns={"block": "numeric", "code": "categorical", "noise": "numeric"})
    scores = [
        search(make_study(dataset, "categorical_nb", {"alpha": [0.01]}, data=replace(data)))
        .points[0]
        .score
        for dataset in ({"source": "iris", key: "block"}, "iris")
    ]
    assert scores[0] < 0.65 < 0.85 < scores[1]


def test_the_first_of_equal_points_wins_whatever_the_rounding():
    fold_scores = [[0.1, 0.1, 0.1], [0.3, 0.2, 0.1], [], [0.1, 0.2, 0.3 + 1e-15]]
    points = [Point(model="knn", params={}, fold_scores=scores) for scores in fold_scores]
    result = SweepResult(
        sweep="", dataset="", models=[], fingerprint="", data_hash="", points=points
    )
    assert result.rank_points() == [1, 3, 0]


def test_the_result_does_not_depend_on_the_cache_and_marks_unconverged_points(make_study, search):
    search(make_study("digits", "logistic", {"C": [1], "max_iter": [2, 100]}, folds=3))
    config = make_study("digits", "logistic", {"C": [0.1, 0.3, 1], "max_iter": [2, 100]}, folds=3)
    extended = search(config)
    shutil.rmtree(".scratchlab")
    assert search(config) == extended
    assert [point.converged for point in extended.points] == [False, True] * 3
    assert "3 of 6 points did not converge" in summarize_sweep(extended)
    assert extended.converged == extended.best_point.converged
    assert not search(make_study("iris", "logistic", {"max_iter": [1]})).converged


def test_a_failing_point_is_marked_and_the_others_are_kept(make_study, search):
    # 500 neighbours fail the search that the three points share.
    result = search(make_study("iris", "knn", {"n_neighbors": [1, 500, 9]}))
    first, failed, last = result.points
    assert (failed.status, failed.score) == ("failed", None)
    assert failed.reason.startswith("fold 1: ValueError: ")
    assert "1 of 3 points failed, first n_neighbors=500 in fold 1" in summarize_sweep(result)
    assert len(result.rank_settings()) == 2
    shutil.rmtree(".scratchlab")
    assert search(make_study("iris", "knn", {"n_neighbors": [1, 9]})).points == [first, last]


def test_failing_features_fail_their_points_and_only_all_points_fail_the_sweep(make_study, search):
    result = search(make_study("posts", "multinomial_nb", {"min_df": [50, 1], "alpha": [1, 2]}))
    assert [point.status for point in result.points] == ["failed"] * 2 + ["finished"] * 2
    with pytest.raises(InputError, match=r"every point failed, the first in fold 1: .*min_df"):
        search(make_study("posts", "multinomial_nb", {"min_df": [50, 60]}))


def test_an_extended_sweep_computes_only_the_new_points(make_study, search, capsys):
    search(make_study("iris", "gaussian_nb", {"var_smoothing": [1.0, 0.1]}))
    earlier_paths = set(Path(".scratchlab/sweeps").rglob("*.json"))
    grids = [{"var_smoothing": [3.0, 0.1, 1.0]}, {"model": "bernoulli_nb"}]
    search(make_study("iris", "gaussian_nb", grids))
    output = capsys.readouterr()
    assert "10 of 20 scores are cached" in output.out
    assert "20/20" in output.err
    new_paths = set(Path(".scratchlab/sweeps").rglob("*.json")) - earlier_paths
    assert [len(json.loads(path.read_bytes())) for path in new_paths] == [1] * 10


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 8},
        {"folds": 3},
        {"model": "complement_nb"},
        {"params": {"fit_prior": False}},
        {"dataset": {"source": "posts", "text": {"min_df": 2}}},
        {"dataset": {"source": "posts", "train_rows": 100}},
        {"dataset": {"source": "posts", "metric": "macro_f1"}},
    ],
)
def test_any_input_of_a_score_invalidates_the_cache(make_study, search, capsys, change):
    keys = {"dataset": "posts", "model": "multinomial_nb", "grid": {"alpha": [1]}, "folds": 2}
    first = search(make_study(**keys, data=make_posts()))
    second = search(make_study(**keys | change, data=make_posts()))
    assert "cached" not in capsys.readouterr().out
    assert first.fingerprint != second.fingerprint
