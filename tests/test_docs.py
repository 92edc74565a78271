"""The manual's examples run, and its links have targets."""

import re
from pathlib import Path

import pytest

from scratchlab.study.config.schema import Config, DatasetConfig, JobConfig, get_keys
from scratchlab.study.config.sweep_schema import SweepConfig

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def get_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_examples_run_and_print_the_text_that_follows_them(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    pattern = r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?"
    for block, expected in re.findall(pattern, page.read_text(), re.DOTALL):
        exec(block, namespace)
        actual = capsys.readouterr().out
        assert not expected or actual.split() == expected.split()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_headings_and_definitions(page):
    for text, file, anchor in re.findall(
        r"\[([^]]*)\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()
    ):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            assert anchor in get_anchors(target), (file, anchor)
        if target.suffix == ".py" and (name := re.fullmatch(r"`(\w+)`", text)):
            assert re.search(
                rf"(def|class) {name[1]}\b|^{name[1]}\b", target.read_text(), re.MULTILINE
            ), (file, text)


def test_every_key_of_params_is_described():
    manual = "".join(
        (ROOT / "docs" / name).read_text() for name in ("parameters.md", "file-formats.md")
    )
    keys = [
        key
        for section in (Config, DatasetConfig, JobConfig, SweepConfig)
        for key in get_keys(section)
    ]
    assert [key for key in keys if f"`{key}`" not in manual] == []
