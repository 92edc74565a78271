import sys

import pytest

from tests.study.custom.homework_files import write_homework_files


@pytest.fixture(autouse=True)
def study_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DVC_ROOT", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_homework_files()
