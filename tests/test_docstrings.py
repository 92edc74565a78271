"""`help()` is a reference: it names every parameter and fitted attribute, and its examples run."""

import doctest
import inspect
import re
from functools import cached_property
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

import scratchlab

OPTION_FLAGS = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
# What the manual shows besides `scratchlab.__all__`.
MANUAL_NAMES = [
    "datasets.own:read_own",
    "models.base:Classifier",
    "models.base:encode_labels",
    "models.explanation:Explanation",
    "study.python_access:Study",
    "study.statistics:holm",
    "study.statistics:mcnemar",
    "study.statistics:wilson",
    "study.sweeps.scoring:score_grid",
]
# Their examples need a study that has run, so pipeline/test_tutorial.py runs them.
STUDY_MODULES = ("scratchlab.study.python_access", "scratchlab.runner.dispatch")
PUBLIC_OBJECTS = {name: getattr(scratchlab, name) for name in scratchlab.__all__}
ESTIMATOR_NAMES = [
    name
    for name, value in PUBLIC_OBJECTS.items()
    if inspect.isclass(value) and issubclass(value, BaseEstimator)
]
PUBLIC_OBJECTS |= {name.split(":")[1]: resolve_name(f"scratchlab.{name}") for name in MANUAL_NAMES}


def iterate_members():
    """Yield the class, name and definition of each public member that scratchlab defines."""
    for cls in filter(inspect.isclass, PUBLIC_OBJECTS.values()):
        for name in dir(cls):
            owner = next(base for base in cls.__mro__ if name in vars(base))
            if not name.startswith("_") and owner.__module__.startswith("scratchlab."):
                yield cls, name, getattr(cls, name)


def list_docstrings():
    """Return `object, docstring` for each public class, function and method, by qualified name."""
    docstrings = {name: (value, inspect.getdoc(value)) for name, value in PUBLIC_OBJECTS.items()}
    for _, name, member in iterate_members():
        # scikit-learn generates or calls these methods, and documents them.
        if inspect.isfunction(member) and not name.endswith(("_request", "_metadata_routing")):
            docstrings[member.__qualname__] = member, inspect.getdoc(member)
    return {
        name: (value, inspect.cleandoc(text or "")) for name, (value, text) in docstrings.items()
    }


def find_described_names(text, heading):
    """Return the names in a numpydoc section that have an indented description."""
    _, *parts = re.split(r"^([\w ]+)\n-{3,}$", text, flags=re.MULTILINE)
    section = dict(zip(parts[::2], parts[1::2], strict=True)).get(heading, "")
    entries = re.findall(r"^([\w*][\w*, ]*?)(?: :.*)?\n +\S", section, re.MULTILINE)
    return {name.strip(" *") for entry in entries for name in entry.split(",")}


DOCSTRINGS = list_docstrings()


@pytest.mark.parametrize("name", DOCSTRINGS)
def test_docstring_has_every_parameter_and_an_example(name):
    value, text = DOCSTRINGS[name]
    assert text and (value.__doc__ or not inspect.isclass(value))  # only a method may inherit it
    parameters = inspect.signature(value).parameters.keys() - {"self"}
    assert find_described_names(text, "Parameters") == parameters
    assert any(example.want for example in doctest.DocTestParser().get_examples(text))


def test_properties_have_a_docstring():
    undocumented_names = [
        f"{cls.__name__}.{name}"
        for cls, name, member in iterate_members()
        if isinstance(member, property | cached_property) and not inspect.getdoc(member)
    ]
    assert undocumented_names == []


@pytest.mark.parametrize("name", ESTIMATOR_NAMES)
def test_docstring_has_every_fitted_attribute(name):
    estimator, y = PUBLIC_OBJECTS[name](), np.arange(30) % 3
    X = pd.DataFrame(np.random.default_rng(0).poisson(2, (30, 2)), columns=["a", "b"], dtype=float)
    estimator.fit(["some words"] * 30 if hasattr(estimator, "build_analyzer") else X, y)
    fitted_names = {
        attribute
        for attribute in dir(estimator)
        if attribute.endswith("_") and not attribute.startswith("_")
    }
    assert fitted_names
    described_names = find_described_names(DOCSTRINGS[name][1], "Attributes")
    assert fitted_names - described_names == set()


@pytest.mark.parametrize(
    "name",
    [name for name, (value, _) in DOCSTRINGS.items() if value.__module__ not in STUDY_MODULES],
)
def test_example_gives_its_output(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(DOCSTRINGS[name][1], {}, name, None, 0)
    results = doctest.DocTestRunner(verbose=False, optionflags=OPTION_FLAGS).run(example)
    assert results.attempted and not results.failed and not results.skipped
