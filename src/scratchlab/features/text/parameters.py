"""Validation of the vectorizers' parameters, individually and in combination."""

import re
import warnings
from collections.abc import Collection, Mapping
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils._param_validation import Interval, InvalidParameterError, RealNotInt, StrOptions

from scratchlab.features.text.engine.token_patterns import DEFAULT_TOKEN_PATTERN
from scratchlab.runtime.threads import N_JOBS

_COUNT = Interval(Integral, 1, None, closed="left")
_FRACTION = Interval(RealNotInt, 0, 1, closed="both")
CONSTRAINTS: dict[str, Any] = {
    "input": [StrOptions({"content", "file", "filename"})],
    "encoding": [str],
    "decode_error": [StrOptions({"strict", "ignore", "replace"})],
    "strip_accents": [StrOptions({"ascii", "unicode"}), callable, None],
    "lowercase": ["boolean"],
    "preprocessor": [callable, None],
    "tokenizer": [callable, None],
    "stop_words": [StrOptions({"english"}), list, tuple, set, frozenset, None],
    "token_pattern": [str, None],
    "ngram_range": [tuple, list],
    "analyzer": [StrOptions({"word", "char", "char_wb"}), callable],
    "max_df": [_FRACTION, _COUNT],
    "min_df": [_FRACTION, _COUNT],
    "max_features": [_COUNT, None],
    "vocabulary": [Collection, None],
    "binary": ["boolean"],
    "dtype": [type, np.dtype, str],
    "n_jobs": N_JOBS,
}


def require_parameter(vectorizer: Any, name: str, is_valid: bool, requirement: str) -> None:
    if not is_valid:
        raise InvalidParameterError(
            f"The {name!r} parameter of {type(vectorizer).__name__} must {requirement}. "
            f"Got {getattr(vectorizer, name)!r:.200} instead."
        )


def check_parameters(vectorizer: Any) -> None:
    """Check the requirements that `CONSTRAINTS` cannot express."""
    require, sizes = partial(require_parameter, vectorizer), vectorizer.ngram_range
    is_pair = [isinstance(size, Integral) for size in sizes] == [True, True]
    is_range = is_pair and 1 <= sizes[0] <= sizes[1]
    require("ngram_range", is_range, "be two integers with 1 <= min_n <= max_n")
    min_df, max_df = vectorizer.min_df, vectorizer.max_df
    if isinstance(min_df, Integral) == isinstance(max_df, Integral):
        require("min_df", min_df <= max_df, f"not exceed max_df={max_df}")
    if vectorizer.analyzer == "word" and vectorizer.tokenizer is None:
        is_pattern = _has_at_most_one_group(vectorizer.token_pattern)
        require("token_pattern", is_pattern, "be a regular expression with at most one group")
    require("dtype", _is_sparse_dtype(vectorizer.dtype), "be a numeric type that SciPy can store")
    require("stop_words", _are_strings(vectorizer.stop_words or ()), "contain only strings")
    if (terms := vectorizer.vocabulary) is not None:
        require("vocabulary", not isinstance(terms, str) and _are_strings(terms), "contain strings")
        require("vocabulary", 0 < len(set(terms)) == len(terms), "be non-empty, without duplicates")
        if isinstance(terms, Mapping):
            is_permutation = set(terms.values()) == set(range(len(terms)))
            require("vocabulary", is_permutation, "map its terms to consecutive indices from 0")
    _warn_of_unused_parameters(vectorizer)


def _has_at_most_one_group(pattern: Any) -> bool:
    try:
        return re.compile(pattern).groups <= 1
    except re.error, TypeError:
        return False


def _is_sparse_dtype(dtype: Any) -> bool:
    try:
        return np.dtype(dtype).kind in "biuf" and np.dtype(dtype) != np.float16
    except TypeError:
        return False


def _are_strings(terms: Collection[Any]) -> bool:
    return all(issubclass(term_type, str) for term_type in set(map(type, terms)))


def _warn_of_unused_parameters(vectorizer: Any) -> None:
    """This is not an error, because a grid over several parameters includes such pairs."""
    overridden_by = {}
    if vectorizer.tokenizer is not None:
        overridden_by["token_pattern"] = "tokenizer"
    if vectorizer.preprocessor is not None:
        overridden_by["strip_accents"] = "preprocessor"
    if vectorizer.vocabulary is not None:
        overridden_by |= dict.fromkeys(["min_df", "max_df", "max_features"], "vocabulary")
    if vectorizer.analyzer != "word":
        overridden_by |= dict.fromkeys(["tokenizer", "token_pattern", "stop_words"], "analyzer")
    if callable(vectorizer.analyzer):
        overridden_by |= dict.fromkeys(["preprocessor", "strip_accents", "ngram_range"], "analyzer")
    defaults = {
        "token_pattern": DEFAULT_TOKEN_PATTERN,
        "ngram_range": (1, 1),
        "min_df": 1,
        "max_df": 1.0,
    }
    for name, other_name in overridden_by.items():
        if getattr(vectorizer, name) not in (None, defaults.get(name)):
            warnings.warn(f"{name!r} will not be used, since {other_name!r} is set.", stacklevel=2)
