"""The labels and values of a tree's explanation. `test_explanation.py` checks the sums."""

import numpy as np
import pytest

from scratchlab import C45Classifier, DecisionTreeClassifier, ID3Classifier
from scratchlab.datasets import bundled

DAYS = bundled.tennis().train
DAY = {"outlook": "sunny", "temperature": "mild", "humidity": "high", "wind": "weak"}


def explain_day(model, **changes):
    return model.fit(DAYS.inputs, DAYS.labels).explain(DAY | changes)


def test_each_test_adds_the_change_in_class_fractions():
    explanation = explain_day(ID3Classifier())
    assert explanation.contributions["yes"].to_dict() == pytest.approx(
        {"(root)": 9 / 14, "outlook = sunny": 2 / 5 - 9 / 14, "humidity = high": -2 / 5}
    )
    assert explanation.details.iloc[1:].to_numpy().tolist() == [["sunny", 1, 5], ["high", 2, 3]]


def test_missing_value_takes_a_fraction_of_every_branch_in_c45():
    fractions = explain_day(C45Classifier(), outlook=None).details["fraction"] * 14
    assert fractions.iloc[1:].to_dict() == pytest.approx(
        {"outlook = overcast (assumed)": 4, "outlook = rain (assumed)": 5}
        | {"outlook = sunny (assumed)": 5, "wind = weak": 5, "humidity = high": 5}
    )


def test_label_says_when_a_value_has_no_branch():
    contributions = explain_day(ID3Classifier(), outlook="fog").contributions
    assert contributions.index.tolist() == ["(root)", "outlook has no branch for this value"]
    assert np.array_equal(contributions.iloc[1], [0, 0])
    contributions = explain_day(DecisionTreeClassifier(), outlook="fog").contributions
    assert contributions.index[1] == "outlook in {rain, sunny} (assumed)"
