import pytest

from scratchlab.datasets.dataset import Dataset, build_corpus
from scratchlab.study.config.schema import parse_config
from scratchlab.study.execution.stage_inputs import write_fingerprints
from scratchlab.study.stages.prepare import prepare_dataset, read_dataset
from scratchlab.study.stages.sweep import plan_sweep
from scratchlab.study.sweeps.search import search_points
from tests.study.sweeps.in_process_worker import InProcessWorker

SEED = 7


@pytest.fixture
def make_config():
    """Return the configuration of a study with one dataset, `data`, and one sweep, `trial`."""

    def build_config(dataset, model, grid, cluster=None, seed=SEED, **sweep_keys):
        sweep = {"dataset": "data", "model": model, "grid": grid, **sweep_keys}
        datasets = {"data": {"source": dataset} if isinstance(dataset, str) else dataset}
        sections = {"datasets": datasets, "jobs": {}, "sweeps": {"trial": sweep}}
        return parse_config({"seed": seed, "cluster": cluster, **sections})

    return build_config


@pytest.fixture
def make_study(tmp_path, monkeypatch, make_config):
    """As `make_config`, in a directory that then holds the outputs of the earlier stages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DVC_ROOT", raising=False)

    def build_study(*arguments, data=None, **keywords):
        config = make_config(*arguments, **keywords)
        options = config.datasets["data"]
        prepare_dataset("data", data or read_dataset(options), options, SEED).save()
        write_fingerprints(config)
        return config

    return build_study


@pytest.fixture
def search():
    """Run the sweep in this process. Durations are zeroed, so that results can be compared."""

    def run_search(config):
        worker = InProcessWorker(config.sweeps["trial"].time_limit or config.time_limit)
        result = search_points(plan_sweep("trial", config), config, worker)
        for point in result.points:
            point.seconds = 0
        return result

    return run_search


@pytest.fixture
def make_endless_study(make_study):
    """A study whose first point never ends, and holds the GIL: its pattern backtracks for ever."""

    def build_study(*other_patterns, **keywords):
        texts = [f"{'a' * 80} number {row}" for row in range(20)]
        data = Dataset(build_corpus(texts, ["x", "y"] * 10), columns={"text": "text"})
        grid = {"token_pattern": ["(?:a+)+b", *other_patterns]}
        return make_study("posts", "multinomial_nb", grid, data=data, **keywords)

    return build_study
