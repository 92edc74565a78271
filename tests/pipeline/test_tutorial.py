"""The study of docs/tutorial.md, with the page's own commands and files."""

import json
import re
import shlex
import sys

import pytest

from tests.pipeline.harness import REPOSITORY, Study

pytestmark = pytest.mark.slow

TUTORIAL = (REPOSITORY / "docs/tutorial.md").read_text()
RUN_DOCTESTS = """
import doctest, sys
from scratchlab.runner import dispatch
from scratchlab.study import python_access
for module in python_access, dispatch:
    results = doctest.testmod(module, optionflags=doctest.ELLIPSIS)
    assert results.attempted and not results.failed
"""


def find_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", TUTORIAL, re.DOTALL)


def test_tutorial_study_reports_the_classifier_and_shows_its_bug(tmp_path):
    init, change_directory, repro = map(shlex.split, "".join(find_blocks("sh")).splitlines())
    Study(tmp_path).run(*init)
    study = Study(tmp_path / change_directory[1])
    [source] = [block for block in find_blocks("python") if "class Centroid" in block]
    (study / "homework.py").write_text(source)
    (study / "params.yaml").write_text(*find_blocks("yaml"))
    study.run(*repro)

    def read_accuracies():
        results = json.loads(study.metrics_text)["loan"]["centroid"]
        return [results[name]["accuracy"] for name in ("custom", "sklearn")]

    accuracy, twin_accuracy = read_accuracies()
    assert accuracy == twin_accuracy > 0.6
    assert "45 of 45" in (study / "reports/report.html").read_text()
    study.run(sys.executable, "-c", RUN_DOCTESTS)  # these docstrings describe this study

    (study / "homework.py").write_text(source.replace("argmin", "argmax"))
    study.run(*repro)
    assert read_accuracies() == pytest.approx([1 - accuracy, twin_accuracy], abs=1e-3)
