"""Export and import of the fitted state."""

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_array_equal
from sklearn.base import clone

from scratchlab import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB

COMMON_KEYS = {"classes_", "class_count_", "n_features_in_", "feature_names_in_"}
STATISTIC_KEYS = {
    GaussianNB: {"moments"},
    MultinomialNB: {"feature_count_", "total_count_"},
    ComplementNB: {"feature_count_", "total_count_"},
    BernoulliNB: {"feature_count_"},
    CategoricalNB: {"categories_", "n_categories_", "value_count_"},
}


@pytest.mark.parametrize("model_class", STATISTIC_KEYS)
def test_imported_model_predicts_and_continues_like_the_exported_one(model_class):
    X = pd.DataFrame(np.random.default_rng(0).binomial(5, 0.3, (60, 3)), columns=list("abc"))
    X, y = X.astype(str if model_class is CategoricalNB else float), np.arange(60) % 3
    model = model_class().fit(X[:20], y[:20])
    # Without a list of trusted types, skops loads only plain data.
    state = skops.io.loads(skops.io.dumps(model.export_state()))
    assert set(state) == COMMON_KEYS | STATISTIC_KEYS[model_class]
    imported = clone(model).import_state(state)
    assert set(vars(imported)) == set(vars(model))
    assert_array_equal(imported.predict_log_proba(X), model.predict_log_proba(X))
    for estimator in (model, imported):
        estimator.partial_fit(X[20:], y[20:])
    assert_array_equal(imported.predict_log_proba(X), model.predict_log_proba(X))
