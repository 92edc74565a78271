"""The `categorical_features` parameter of CART and C4.5."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from scratchlab import C45Classifier, DecisionTreeClassifier

pytestmark = pytest.mark.parametrize("model", [DecisionTreeClassifier, C45Classifier])

CODES = np.tile([10, 20, 30], 4)
LABELS = CODES == 20
TABLE = pd.DataFrame({"number": CODES, "grade": pd.Categorical(CODES), "name": CODES.astype(str)})


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (None, [False, True, True]),
        ("from_dtype", [False, True, True]),
        (["number"], [True, False, True]),
        ([], [False, False, True]),
    ],
)
def test_selected_columns_and_strings_are_categorical(model, selection, expected):
    fitted = model(categorical_features=selection).fit(TABLE, LABELS)
    assert fitted.is_categorical_.tolist() == expected
    assert fitted.score(TABLE, LABELS) == 1


@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist])
def test_selected_array_column_splits_by_category(model, convert):
    X = convert(CODES[:, None])
    numeric = model(max_depth=1).fit(X, LABELS)
    categorical = model(max_depth=1, categorical_features=[0]).fit(X, LABELS)
    assert numeric.is_categorical_ is None
    assert numeric.score(X, LABELS) < categorical.score(X, LABELS) == 1
    assert "if x0 = 20 then True (4 of 4)" in categorical.rules()


@pytest.mark.parametrize(
    ("X", "selection", "message"),
    [
        (TABLE, "auto", "'categorical_features' parameter"),
        (TABLE, [3], "indices must be in"),
        (TABLE, [True], "boolean mask must have shape"),
        (TABLE, ["size"], "'size' which is not a valid feature name"),
        (CODES[:, None], ["number"], "without feature names"),
        (sparse.csr_array(CODES[:, None]), [0], "X is sparse"),
    ],
)
def test_invalid_selection_raises(model, X, selection, message):
    with pytest.raises(ValueError, match=message):
        model(categorical_features=selection).fit(X, LABELS)


def test_ordered_categories_are_split_by_a_threshold(model):
    sizes = pd.CategoricalDtype(["tiny", "small", "medium", "large", "huge"], ordered=True)
    X = pd.DataFrame({"size": ["small", "medium", "large"] * 4}, dtype=sizes)
    y = ["no", "no", "yes"] * 4
    fitted = model().fit(X, y)
    assert fitted.rules().splitlines() == [
        "if size <= medium then no (8 of 8)",
        "if size > medium then yes (4 of 4)",
    ]
    assert fitted.candidate_gains(X, y).loc["size", "threshold"] == "medium"
    assert model().fit(X, [0, 1, 0] * 4).get_depth() == 2  # "medium" alone takes two thresholds

    for copy in (fitted, model().import_state(fitted.export_state())):
        queries = pd.DataFrame({"size": ["tiny", "huge", "other", None]})
        assert copy.predict(queries[:2]).tolist() == ["no", "yes"]  # declared, but not in training
        assert np.array_equal(*copy.predict_proba(queries[2:]))
