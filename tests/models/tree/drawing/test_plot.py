"""The matplotlib figure of a tree."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from scratchlab import C45Classifier, DecisionTreeClassifier, ID3Classifier, plot_tree


@pytest.mark.parametrize("model", [DecisionTreeClassifier, ID3Classifier, C45Classifier])
def test_every_node_is_inside_the_axes_and_overlaps_no_other(model):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"$\\bad$": random.choice(["$x^$", "a long name", "b"], 40)})
    X["size"] = random.integers(4, size=40)
    fitted = model().fit(X, (X["size"] + X["$\\bad$"].str.len()) % 3)
    ax = FigureCanvasAgg(Figure(figsize=(12, 8))).figure.subplots()
    boxes = plot_tree(fitted, ax=ax, filled=True, class_names=True)
    ax.figure.canvas.draw()  # raises an error if a name is parsed as mathtext

    extents = [box.get_bbox_patch().get_window_extent() for box in boxes]
    assert len(extents) == fitted.tree_.node_count > 5
    assert not any(first.overlaps(second) for first, second in combinations(extents, 2))
    assert all(ax.bbox.padded(3).count_contains(extent.corners()) == 4 for extent in extents)
    for node in fitted.nodes():
        child_positions = [boxes[child].xy for child in node.children]
        assert child_positions == sorted(child_positions)
        assert all(y < boxes[node.index].xy[1] for _, y in child_positions)
    assert any("$x^$" in text.get_text() for text in ax.texts)


def test_single_leaf_and_explicit_font_size():
    model = DecisionTreeClassifier().fit([[0], [0]], ["a", "a"])
    [box] = plot_tree(model, ax=Figure().subplots(), filled=True, class_names=True, fontsize=7)
    assert box.get_text() == "gini = 0.0\nsamples = 2\nvalue = [2]\nclass = a"
    assert box.get_fontsize() == 7


def test_edges_start_in_their_box_after_the_axes_are_resized():
    ax = FigureCanvasAgg(Figure()).figure.subplots()
    root, *_ = plot_tree(DecisionTreeClassifier().fit([[0], [1]], [0, 1]), ax=ax)
    ax.figure.set_size_inches(12, 12)
    ax.figure.canvas.draw()
    starts = [edge.get_transform().transform(edge.get_path().vertices[0]) for edge in ax.patches]
    assert root.get_bbox_patch().get_window_extent().count_contains(starts) == 2
