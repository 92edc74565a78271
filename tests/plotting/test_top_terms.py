import numpy as np
import pytest
from sklearn.svm import SVC

from scratchlab import MultinomialNB, plot_top_terms

COUNTS, TERMS = np.array([[7, 3, 0, 0], [0, 0, 3, 7]]), ["free", "$^$", "noon", "lunch"]


def list_texts(ax):
    return [text.get_text() for text in ax.texts]


def test_positive_weights_are_listed_in_order_with_their_bars(ax):
    model = MultinomialNB().fit(COUNTS, ["a", "b"])
    assert plot_top_terms(model, TERMS, column_count=2, ax=ax) is ax
    large, small = f"{np.log(8) / 2:.2f}", f"{np.log(4) / 2:.2f}"
    assert list_texts(ax) == ["a", "b", "free", large, "$^$", small, "lunch", large, "noon", small]
    widths = [path.get_extents().width for path in ax.collections[0].get_paths()]
    assert widths == pytest.approx([1, 2 / 3, 1, 2 / 3])
    ax.figure.draw_without_rendering()


def test_terms_and_classes_can_be_left_out(ax):
    model, is_excluded = MultinomialNB().fit(COUNTS, [0, 1]), np.array(TERMS) == "lunch"
    plot_top_terms(model, TERMS, term_count=1, exclude=is_excluded, classes=[1], ax=ax)
    assert list_texts(ax)[:2] == ["1", "noon"] and len(ax.texts) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"feature_names": None}, "Pass feature_names"),
        ({"feature_names": TERMS[:3]}, "3 feature_names for 4 features"),
        ({"exclude": ["free"]}, "one bool for each"),
        ({"term_count": 0}, "term_count must be"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        plot_top_terms(MultinomialNB().fit(COUNTS, [0, 1]), **{"feature_names": TERMS} | arguments)


def test_weights_for_pairs_of_classes_are_refused():
    with pytest.raises(TypeError, match="one row per class"):
        plot_top_terms(SVC(kernel="linear").fit(np.eye(4)[:3], [0, 1, 2]), TERMS)
