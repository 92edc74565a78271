import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder

from scratchlab.features.tables import SCALERS, TableFeaturizer

pytestmark = pytest.mark.filterwarnings("ignore:Feature .* is constant", "ignore:Bins whose width")
NUMERIC = ["size", "count", "constant", "empty"]
COLUMNS = dict.fromkeys(NUMERIC, "numeric") | {"colour": "categorical"}


def draw_table(seed, colours):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"size": random.normal(5, 9, 200), "count": random.poisson(1, 200) * 1.0})
    table = table.assign(constant=3.0, colour=random.choice(colours, 200)).astype({"colour": "str"})
    return table.mask(random.random(table.shape) < 0.1).assign(empty=np.nan)


def make_imputer():
    return SimpleImputer(strategy="median", keep_empty_features=True)


@pytest.mark.parametrize("scaling", [*SCALERS, "none"])
@pytest.mark.parametrize("colour_count", [3, 60])
def test_one_hot_encoding_matches_scikit_learn(scaling, colour_count):
    colours = [f"c{index}" for index in range(colour_count)]
    train, test = draw_table(0, colours), draw_table(1, [*colours, "unseen"])
    scaler = SCALERS[scaling][0]() if scaling in SCALERS else "passthrough"
    reference = make_column_transformer(
        (make_pipeline(make_imputer(), scaler), NUMERIC),
        (OneHotEncoder(handle_unknown="ignore"), ["colour"]),
        sparse_threshold=0,
    )
    featurizer = TableFeaturizer(COLUMNS, scaling=scaling).fit(train)
    actual = featurizer.transform(test)
    assert sparse.issparse(actual) == (colour_count == 60)
    assert np.allclose(sparse.csr_array(actual).toarray(), reference.fit(train).transform(test))
    assert featurizer.get_feature_names_out()[[0, 4, -1]].tolist() == [
        "size",
        "colour=c0",
        "colour=(missing)",
    ]


@pytest.mark.parametrize("bin_count", [2, 5, 20])
def test_bins_match_scikit_learn(bin_count):
    train, test = draw_table(0, ["red"]), draw_table(1, ["red", "unseen"])
    reference = make_pipeline(make_imputer(), KBinsDiscretizer(bin_count, encode="ordinal"))
    actual = TableFeaturizer(COLUMNS, "bins", bin_count=bin_count).fit(train).transform(test)
    assert np.array_equal(actual[NUMERIC], reference.fit(train[NUMERIC]).transform(test[NUMERIC]))
    assert actual["colour"].equals(test["colour"])


@pytest.mark.parametrize(
    ("frequency", "time_column", "expected"),
    [
        ("7h", "when", {"when (weekday)": "Saturday", "when (hour)": "17:00"}),
        (
            "7h",
            None,
            {"when (month)": "March", "when (weekday)": "Saturday", "when (hour)": "17:00"},
        ),
        ("2D", "when", {"when (month)": "March", "when (weekday)": "Saturday"}),
    ],
)
def test_dates_give_only_the_parts_that_carry_over(frequency, time_column, expected):
    train = pd.DataFrame({"when": pd.date_range("2021-01-01", periods=300, freq=frequency)})
    test = pd.DataFrame({"when": pd.to_datetime(["2030-03-02 17:45", None])})
    actual = (
        TableFeaturizer({"when": "date"}, "raw", time_column=time_column).fit(train).transform(test)
    )
    assert actual.iloc[0].to_dict() == expected
    assert actual.iloc[1].isna().all()
