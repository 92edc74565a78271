"""A tree taken from an ensemble is drawn like any other."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from scratchlab import (
    AdaBoostClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    export_graphviz,
    export_text,
    plot_tree,
)

Y = np.repeat(["no", "yes"], 20)
TABLES = {
    "x <= 1.50": pd.DataFrame({"x": np.repeat([1.0, 2.0], 20)}),
    "x = blue": pd.DataFrame({"x": np.repeat(["blue", "red"], 20)}),
}


@pytest.mark.parametrize("test", TABLES)
@pytest.mark.parametrize("model", [RandomForestClassifier, AdaBoostClassifier])
def test_classification_tree_has_the_names_and_labels_of_its_ensemble(model, test):
    ensemble = model(n_estimators=2, random_state=0).fit(TABLES[test], Y)
    tree = ensemble.estimators_[0]
    assert export_text(tree).splitlines()[:2] == [f"|--- {test}", "|   |--- class: no"]
    assert "class = yes" in export_graphviz(tree, class_names=True, filled=True)
    assert len(plot_tree(tree, ax=Figure().subplots())) == 3
    with pytest.raises(TypeError, match=r"pass estimators_\[i\]"):
        export_text(ensemble)


@pytest.mark.parametrize("test", TABLES)
def test_boosting_tree_shows_the_scores_of_its_leaves(test):
    ensemble = HistGradientBoostingClassifier(max_iter=1).fit(TABLES[test], Y)
    tree = ensemble.get_tree(0)
    assert ensemble.decision_function(TABLES[test])[0] == pytest.approx(-0.2)
    text = export_text(tree).replace(" or missing", "")
    assert f"|--- {test}\n|   |--- value: [-0.20]\n" in text
    source = export_graphviz(tree, filled=True, fill_colors=["red", "blue"])
    assert r'"samples = 20\nvalue = -0.2", fillcolor="#ff0000"' in source
    assert len(plot_tree(tree, ax=Figure().subplots(), class_names=True, filled=True)) == 3
