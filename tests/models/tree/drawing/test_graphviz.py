"""The DOT source of a tree."""

import io
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest
from sklearn import tree as reference

from scratchlab import DecisionTreeClassifier, ID3Classifier, export_graphviz

X, Y = [[1], [2], [3], [4], [5], [6], [7]], [0, 0, 0, 0, 1, 1, 2]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"class_names": ["a", "b", "c"], "feature_names": ["size"], "label": "root"},
        {"proportion": True, "precision": 2, "impurity": False, "node_ids": True},
        {"max_depth": 1, "label": "none"},
    ],
)
def test_node_labels_equal_those_of_scikit_learn(options):
    actual = export_graphviz(DecisionTreeClassifier().fit(X, Y), **options)
    expected = reference.export_graphviz(reference.DecisionTreeClassifier().fit(X, Y), **options)
    pattern = re.compile(r'^\d+ \[label="(.*?)"', re.MULTILINE)
    assert len(pattern.findall(actual)) == 5
    assert pattern.findall(actual) == pattern.findall(expected)


def test_styles_and_output_files(tmp_path):
    model = DecisionTreeClassifier().fit(X, Y)
    options = dict.fromkeys(["filled", "rotate", "leaves_parallel", "special_characters"], True)
    options["fill_colors"] = ["red", "lime", "blue"]
    source, stream = export_graphviz(model, **options), io.StringIO()
    for part in "rankdir=LR", "{rank=same ; 1; 3; 4}", "x[0] ≤ 4.5", 'fillcolor="#00ff00"':
        assert part in source
    export_graphviz(model, stream, **options)
    export_graphviz(model, tmp_path / "tree.dot", **options)
    assert stream.getvalue() == (tmp_path / "tree.dot").read_text() == source
    with pytest.raises(ValueError, match="fill_colors must have 3 colors"):
        export_graphviz(model, filled=True, fill_colors=["red"])


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_renders_names_literally():
    name, values = 'a"\\N', ["<b>&amp;", '"]; 9 [label="x', "ends with \\", "好"]
    model = ID3Classifier().fit(pd.DataFrame({name: values}), values)
    svg = subprocess.check_output(["dot", "-Tsvg"], input=export_graphviz(model), text=True)
    texts = {element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")}
    assert texts >= {name, *values}
