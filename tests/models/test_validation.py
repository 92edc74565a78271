"""The shortcuts for plain inputs, compared with scikit-learn's `validate_data`."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.utils.validation import validate_data

from scratchlab import GaussianNB
from scratchlab.models.categorical_encoding import (
    MIN_ROW_COUNT_TO_FACTORIZE,
    encode_column,
    find_categories,
)
from scratchlab.models.validation import VALIDATION_OPTIONS, validate_training_data

TABLE = pd.DataFrame({"a": [1, 2], "b": [0.5, np.nan], "c": [True, False]})
INPUTS = {
    "array": np.eye(2, dtype=np.uint8),
    "sparse": sparse.csr_array(np.eye(2)),
    "table": TABLE,
    "integer labels": TABLE.set_axis([0, 1, 2], axis=1),
    "mixed labels": TABLE.set_axis(["a", 1, 2], axis=1),
    "repeated labels": TABLE.set_axis(["a", "a", "b"], axis=1),
    "nullable": TABLE.convert_dtypes(),
    "no columns": TABLE[[]],
    "vector": np.ones(2),
}
LABELS = {
    "integers": np.array([0, 1]),
    "strings": pd.Series(["a", "b"]),
    "missing string": pd.Series(["a", None]),
    "NaN": np.array([0, np.nan]),
    "too many": np.arange(3),
    "None": None,
}


def describe_outcome(validate):
    model = GaussianNB()
    model.feature_names_in_ = np.array(["from an earlier fit"])
    try:
        X, y = validate(model)
    except (TypeError, ValueError) as error:
        return type(error)
    return repr((X.toarray() if sparse.issparse(X) else X, y, sorted(vars(model).items())))


@pytest.mark.parametrize("X", INPUTS.values(), ids=INPUTS)
def test_training_data_is_validated_as_in_scikit_learn(X):
    for y in LABELS.values():
        actual = describe_outcome(lambda model, y=y: validate_training_data(model, X, y))
        expected = describe_outcome(
            lambda model, y=y: validate_data(model, X, y, **VALIDATION_OPTIONS)
        )
        assert actual == expected


@pytest.mark.parametrize("dtype", [object, "str", "string", "category"])
@pytest.mark.parametrize("repeat_count", [1, MIN_ROW_COUNT_TO_FACTORIZE])
def test_short_and_long_columns_get_the_same_codes(dtype, repeat_count):
    column = pd.Series(["b", None, "c", "a"] * repeat_count, dtype=dtype)
    categories = find_categories(column)
    assert categories.tolist() == ["a", "b", "c"]
    codes = encode_column(column, categories[:2], first_code=1, unknown_code=0)
    np.testing.assert_array_equal(codes, [2, np.nan, 0, 1] * repeat_count)
