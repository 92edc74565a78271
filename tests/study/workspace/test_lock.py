from concurrent.futures import ThreadPoolExecutor

import pytest

from scratchlab.study.config.schema import DatasetConfig, load_config
from scratchlab.study.workspace.add_dataset import add_dataset
from scratchlab.study.workspace.create_study import create_study


@pytest.mark.slow
def test_concurrent_additions_are_both_kept(tmp_path, monkeypatch):
    create_study(tmp_path, offline=True)
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "table.csv"
    path.write_text("x,kind\n" + "".join(f"{i * 7 % 41 / 3},{'ab'[i % 2]}\n" for i in range(40)))
    options = DatasetConfig(path=str(path), target="kind")
    with ThreadPoolExecutor() as executor:
        list(executor.map(add_dataset, [options] * 2, ["first", "second"]))
    assert load_config().datasets.keys() >= {"first", "second"}
