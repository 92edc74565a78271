import inspect

import numpy as np
import pytest
from sklearn.feature_extraction import text as sklearn_text
from sklearn.utils import estimator_checks

from scratchlab import CountVectorizer, TfidfVectorizer


@pytest.mark.parametrize("vectorizer_class", [CountVectorizer, TfidfVectorizer])
def test_parameters_are_the_twins_and_n_jobs(vectorizer_class):
    assert vectorizer_class().get_params() == getattr(
        sklearn_text, vectorizer_class.__name__
    )().get_params() | {"n_jobs": None}
    # `__init__` must store every argument unchanged.
    sentinels = {name: object() for name in inspect.signature(vectorizer_class).parameters}
    assert vectorizer_class(**sentinels).get_params() == sentinels


@pytest.mark.parametrize("vectorizer_class", [CountVectorizer, TfidfVectorizer])
@pytest.mark.parametrize(
    "check",
    [  # scikit-learn's other checks feed arrays of numbers, so it skips them for text.
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_set_params,
        estimator_checks.check_valid_tag_types,
    ],
)
def test_estimator_checks(vectorizer_class, check):
    check(vectorizer_class.__name__, vectorizer_class())


@pytest.mark.parametrize(
    "parameters",
    [
        *({"ngram_range": sizes} for sizes in [(2, 1), (0, 1), (1,), (1, 2.0), ("1", "2"), 2]),
        *({"token_pattern": pattern} for pattern in [None, "(", "(a)(b)"]),
        *({"vocabulary": terms} for terms in [[], ["a", "a"], [1], "ab", {"a": 1}, iter("ab")]),
        *({"dtype": dtype} for dtype in ["text", str, np.float16, np.int64]),
        {"stop_words": "french"},
        {"stop_words": [1]},
        {"min_df": 3, "max_df": 2},
        {"min_df": 0.6, "max_df": 0.5},
        {"max_features": 0},
        {"analyzer": "sentence"},
        {"norm": "max"},
    ],
)
def test_invalid_parameter_is_named_before_fit(parameters):
    with pytest.raises(ValueError, match=f"'{next(iter(parameters))}' parameter"):
        TfidfVectorizer(**parameters)._validate_params()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"analyzer": "char", "stop_words": "english"}, "'stop_words' will not be used"),
        ({"analyzer": str.split, "ngram_range": (1, 2)}, "'ngram_range' will not be used"),
        ({"tokenizer": str.split, "token_pattern": "a"}, "'token_pattern' will not be used"),
        ({"preprocessor": str, "strip_accents": "ascii"}, "'strip_accents' will not be used"),
        ({"vocabulary": ["red"], "min_df": 2}, "'min_df' will not be used"),
        ({"vocabulary": ["Red"]}, "upper case"),
        ({"stop_words": ["The", "don't", "of"]}, r"tokenized as \['don', 'the'\]"),
    ],
)
def test_ineffective_parameter_warns(parameters, message):
    with pytest.warns(UserWarning, match=message):
        CountVectorizer(**parameters).fit(["red apple"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "parameters",
    [
        {"tokenizer": str.split},
        {"stop_words": ["a", "the", "The", "我们", "的"]},
        {"vocabulary": ["Red"], "lowercase": False},
        {"ngram_range": [1, 2]},  # as YAML gives it
    ],
)
def test_effective_parameters_do_not_warn(parameters):
    assert CountVectorizer(**parameters).fit_transform(["Red apple"]).nnz
