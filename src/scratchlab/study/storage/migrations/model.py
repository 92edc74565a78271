"""model.skops, the saved model of format 1: its objects become today's parameters and state."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from scratchlab.runtime.state import State
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.migrations.skops_file import StoredObject, read_skops_archive
from scratchlab.study.storage.model_file import open_model_archive, restore_estimator

FORMAT_1_MODEL_FILE = "model.skops"
# The stable type name of each classifier, by its class path in format 1.
CLASSIFIERS = {
    "scratchlab.models.neighbors.classifier.KNeighborsClassifier": "knn",
    "scratchlab.models.tree.cart.DecisionTreeClassifier": "cart",
    "scratchlab.models.tree.id3.ID3Classifier": "id3",
    "scratchlab.models.tree.c45.C45Classifier": "c45",
    "scratchlab.models.bayes.gaussian.GaussianNB": "gaussian_nb",
    "scratchlab.models.bayes.multinomial.MultinomialNB": "multinomial_nb",
    "scratchlab.models.bayes.multinomial.ComplementNB": "complement_nb",
    "scratchlab.models.bayes.bernoulli.BernoulliNB": "bernoulli_nb",
    "scratchlab.models.bayes.categorical.CategoricalNB": "categorical_nb",
    "scratchlab.models.linear.logistic.LogisticRegression": "logistic",
    "scratchlab.models.linear.svm.LinearSVC": "svm",
}
TYPE_NAMES = {path.rpartition(".")[2]: type_name for path, type_name in CLASSIFIERS.items()}
TRUSTED_TYPES = {
    *CLASSIFIERS,
    "scratchlab.features.text.tfidf.TfidfVectorizer",
    "scratchlab.features.text.vocabulary.Vocabulary",
    "scratchlab.models.bayes.moments.Moments",
    "scratchlab.models.neighbors.kd_tree.KDTree",
    "scratchlab.models.neighbors.postings.Postings",
    "scratchlab.models.neighbors.scan.Scan",
    "scratchlab.models.tree.structure.Tree",
    "scratchlab.study.featurizers.Pixels",
    "sklearn.compose._column_transformer.ColumnTransformer",
    "sklearn.impute._base.SimpleImputer",
    "sklearn.pipeline.Pipeline",
    "sklearn.preprocessing._data.StandardScaler",
    "sklearn.preprocessing._discretization.KBinsDiscretizer",
    "sklearn.preprocessing._encoders.OneHotEncoder",
    "sklearn.preprocessing._function_transformer.FunctionTransformer",
}
# Naive Bayes stored these too. They are derived from the counts on import.
NAIVE_BAYES_STATE = {
    *("classes_", "class_count_", "n_features_in_", "feature_names_in_", "moments_"),
    *("feature_count_", "total_count_", "categories_", "n_categories_", "value_count_"),
}
RENAMED_TREE_ARRAYS = {
    "first_child": "child_offsets",
    "first_value": "value_offsets",
    "branch_values": "split_values",
}
MISSING_POLICIES = {-1: "all_branches", -2: "no_branch", -3: "heavier_branch"}
HAMMING_MISSING_VALUE = 1e200


def read_format_1_model(directory: Path, metadata: DatasetMetadata) -> tuple[Any, Any]:
    """Return the fitted featurizer and estimator."""
    with open_model_archive(directory / FORMAT_1_MODEL_FILE) as archive:
        featurizer, estimator = read_skops_archive(archive, TRUSTED_TYPES)
        restore = _restore_pixel_featurizer if metadata.image_shape else _restore_table_featurizer
        return restore(featurizer, metadata), _restore_classifier(estimator)


def _split_attributes(stored: StoredObject) -> tuple[dict[str, Any], State]:
    """Return the constructor's parameters and the public fitted attributes."""
    public = {name: value for name, value in stored.attributes.items() if name[0] != "_"}
    state = {name: public.pop(name) for name in list(public) if name.endswith("_")}
    return public, state


def _restore_classifier(stored: StoredObject) -> Any:
    type_name = TYPE_NAMES[stored.class_name]
    params, state = _split_attributes(stored)
    if type_name.endswith("_nb"):
        state = {name: value for name, value in state.items() if name in NAIVE_BAYES_STATE}
    if "moments_" in state:
        state["moments"] = moments = state.pop("moments_").attributes
        moments["squared_deviation_sum"] = moments.pop("squares")
    if "index_" in state:
        state["training_rows"] = _get_training_rows(state.pop("index_"), params["metric"])
    if "tree_" in state:
        tree, categories = state.pop("tree_").attributes, state.pop("categories_")
        tree["criterion"] = "entropy" if tree.pop("entropy") else "gini"
        tree["missing_policy"] = MISSING_POLICIES[tree.pop("fallback")]
        state["tree"] = {RENAMED_TREE_ARRAYS.get(name, name): value for name, value in tree.items()}
        state |= {"categorical_indices": list(categories), "categories": list(categories.values())}
    if type_name == "logistic":
        state["solver_"] = params["solver"]
    return restore_estimator(type_name, params, state)


def _get_training_rows(index: StoredObject, metric: str) -> Any:
    fields = index.attributes
    if index.class_name == "Postings":
        shape = len(fields["totals"]), len(fields["by_column"][0]) - 1
        return sparse.csr_array(fields["by_row"][::-1], shape=shape)
    X = fields["X"]
    if metric == "hamming" and X.dtype == np.float64:
        return np.where(X == HAMMING_MISSING_VALUE, np.nan, X)
    return X


def _restore_pixel_featurizer(stored: StoredObject, metadata: DatasetMetadata) -> Any:
    fields = stored.attributes
    if stored.class_name != "Pixels":
        return restore_estimator("pixel_featurizer", {"mode": "raw"}, {"max_value_": 1.0})
    params = {"mode": "binary" if fields["binary"] else "scaled", "threshold": fields["threshold"]}
    return restore_estimator("pixel_featurizer", params, {"max_value_": fields["brightest_"]})


def _restore_table_featurizer(stored: StoredObject, metadata: DatasetMetadata) -> Any:
    """Collect the statistics of a ColumnTransformer's steps. With no steps, columns pass as is."""
    columns = {name: kind for name, kind in metadata.columns.items() if kind != "ignored"}
    params: dict[str, Any] = {"columns": columns, "encoding": "raw"}
    column_count = len(metadata.get_column_names("numeric"))
    state: State = {
        "medians_": np.zeros(column_count),
        "offsets_": np.zeros(column_count),
        "scales_": np.ones(column_count),
        "bin_edges_": [],
        "categories_": {},
        "date_parts_": {},
        "vectorizers_": {},
    }
    for _, transformer, names in stored.attributes.get("transformers_", []):
        if not isinstance(transformer, StoredObject):  # the remainder's "drop"
            continue
        for _, step in transformer.attributes.get("steps", [("", transformer)]):
            fields = step.attributes
            match step.class_name:
                case "SimpleImputer":
                    params["encoding"] = "one-hot"
                    state["medians_"] = np.nan_to_num(fields.get("statistics_", []))
                case "StandardScaler":
                    params["scaling"] = "standard"
                    state |= {"offsets_": fields["mean_"], "scales_": fields["scale_"]}
                case "KBinsDiscretizer":  # present, but unfitted, where no column is numeric
                    params["encoding"] = "bins"
                    state["bin_edges_"] = [edges[1:-1] for edges in fields.get("bin_edges_", [])]
                case "OneHotEncoder":
                    params["encoding"] = "one-hot"
                    for name, values in zip(names, fields["categories_"], strict=True):
                        state["categories_"][name] = [None if pd.isna(v) else v for v in values]
                case "TfidfVectorizer":
                    vectorizer_params, fitted = _split_attributes(step)
                    terms = fitted.pop("terms_").attributes
                    fitted |= {"term_bytes": terms["text"], "term_offsets": terms["edges"]}
                    state["vectorizers_"][names] = fitted
                    params["encoding"] = "one-hot"
                    params["vectorizer"] = restore_estimator("tfidf", vectorizer_params)
    return restore_estimator("table_featurizer", params, state)
