"""`scratchlab init`, `inspect` and `add`, without running the study."""

import gzip
import json
import os
import struct
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from scratchlab.cli.main import main
from scratchlab.study.config.schema import load_config
from scratchlab.study.stages.prepare import run_prepare

TABLE_PATH = "../2024 sales.csv"
TABLE = "id,size,colour,kind\n" + "".join(
    f"{n},{n * 7 % 11}.5,{['red', 'blue'][n % 2]},{['NA', '007', 'None'][n % 3]}\n"
    for n in range(1, 31)
)


@pytest.fixture
def study_directory(tmp_path, monkeypatch):
    run_command("init", str(tmp_path / "study"), "--offline")
    monkeypatch.chdir(tmp_path / "study")
    Path(TABLE_PATH).write_text(TABLE)


def run_command(*arguments, succeeds=True):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert (result.exit_code == 0) == succeeds, result.output
    return result


def run_git(*arguments):
    return subprocess.check_output(["git", *arguments], text=True)


def read_study_files():
    paths = [path for path in Path().rglob("*") if path.parts[0] not in (".git", ".scratchlab")]
    return {path: path.read_bytes() for path in paths if path.is_file()}


def test_init_needs_no_git_identity_and_keeps_the_users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    Path(".gitignore").write_text("secret.txt")
    Path("notes.txt").write_text("notes")
    run_command("init", ".", "--offline")
    assert Path(".gitignore").read_text().startswith("secret.txt\n")
    assert run_git("status", "--short") == "?? notes.txt\n"

    files = read_study_files()
    assert "params.yaml exists" in run_command("init", ".", succeeds=False).stderr
    assert read_study_files() == files


def test_inspect(study_directory):
    result = run_command("inspect", TABLE_PATH, "--target", "-1", "--json")
    assert json.loads(result.stdout) == {
        "rows": 30,
        "classes": {"NA": 10, "007": 10, "None": 10},
        "columns": {"id": "ignored", "size": "numeric", "colour": "categorical"},
    }
    assert "'id'" in result.stderr
    command = ("inspect", TABLE_PATH, "--target", "kind", "--column")
    assert "size: categorical" in run_command(*command, "size=categorical").stdout
    assert "--column nominal:" in run_command(*command, "size=nominal", succeeds=False).stderr


def test_add_keeps_the_comments_and_tracks_the_file(study_directory):
    old_lines = Path("params.yaml").read_text().splitlines()
    run_command("add", TABLE_PATH, "--target", "kind")
    new_lines = iter(Path("params.yaml").read_text().splitlines())
    assert all(line in new_lines for line in old_lines)  # all there, and in order

    config = load_config()
    dataset = config.datasets["data-2024-sales"]
    assert Path(dataset.path).read_text() == TABLE
    assert dataset.columns["id"] == "ignored"
    assert "multinomial_nb" not in config.jobs["data-2024-sales"].models
    assert "data-2024-sales.dvc" in run_git("ls-files")
    assert "sales.csv" not in run_git("status", "--short", "--untracked-files")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "kinds"], "kinds"),
        (["--target", "kind", "--name", "iris"], "already has iris"),
        (["--target", "kind", "--name", "../out"], "start the name with a letter"),
    ],
)
def test_a_refused_add_changes_nothing(study_directory, arguments, message):
    files = read_study_files()
    assert message in run_command("add", TABLE_PATH, *arguments, succeeds=False).stderr
    assert read_study_files() == files


def test_add_copies_the_labels_of_idx_images(study_directory, tmp_path, capsys):
    images = struct.pack(">4I", 0x803, 8, 2, 2) + bytes(range(32))
    (tmp_path / "my-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
    (tmp_path / "my-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, 8) + b"\0\1" * 4)
    run_command("add", "../my-images-idx3-ubyte.gz", "--name", "images")
    (tmp_path / "my-labels-idx1-ubyte").unlink()
    run_prepare("images", load_config())
    assert "8 rows, 2 classes" in capsys.readouterr().out
