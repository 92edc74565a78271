"""Real studies, trained in this process, and their reports."""

import contextlib
import json
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from scratchlab.datasets.dataset import Dataset, Rows, build_corpus, to_labels
from scratchlab.errors import InputError
from scratchlab.report.comparison import compare_datasets
from scratchlab.report.render import write_report
from scratchlab.study.config.paths import EXAMPLES_PATH, RUN_IDS_PATH
from scratchlab.study.config.schema import Config, parse_config
from scratchlab.study.evaluation.job_evaluation import _load_dataset, evaluate_model
from scratchlab.study.evaluation.model_selection import select_model
from scratchlab.study.examples.records import Examples
from scratchlab.study.stages.examples import compute_examples
from scratchlab.study.stages.prepare import prepare_dataset, read_dataset
from scratchlab.study.stages.select import plan_selection
from scratchlab.study.storage.results import Result, get_implementations
from scratchlab.study.storage.run_ids import RunIds
from scratchlab.study.storage.sweep_results import Point, SweepResult

MARKUP_LABELS = ["</script><b>", "a|b $x$", "好评与差评", "=1+1", "_" + "long label " * 30 + "end"]
NO_TWIN = {"twin": False}


@dataclass
class Study:
    directory: Path
    config: Config

    def render(self):
        with contextlib.chdir(self.directory):
            write_report(self.config)
        return self

    def read(self, name):
        return (self.directory / "reports" / name).read_text(encoding="utf-8")

    def read_json(self, name):
        return json.loads(self.read(name))

    def read_section(self, title):
        return self.read("report.md").split(f"\n## {title}\n")[1].split("\n## ")[0]

    def list_figures(self, pattern="*"):
        return sorted((self.directory / "reports/figures").glob(pattern))

    def compare(self, dataset):
        config = self.config.model_copy(
            update={"datasets": {dataset: self.config.datasets[dataset]}}
        )
        with contextlib.chdir(self.directory):
            return compare_datasets(config, RunIds())[0]


def train_study(directory, datasets, models, rows=None, sweeps=(), seed=0):
    """Run a job per item of `models`. `rows` holds the `Dataset` of any that is not to be read."""
    jobs = {name: {"dataset": name, "models": settings} for name, settings in models.items()}
    params = {"seed": seed, "datasets": datasets, "jobs": jobs, "sweeps": {}}
    config = parse_config(params)
    (directory / "params.yaml").write_text(json.dumps(params))  # it names the trusted classes
    _load_dataset.cache_clear()  # it is keyed by a name that another study can have
    with contextlib.chdir(directory), warnings.catch_warnings():
        for name, options in config.datasets.items():
            dataset = (rows or {}).get(name) or read_dataset(options)
            prepare_dataset(name, dataset, options, config.seed).save()
            for model, settings in models.get(name, {}).items():
                for implementation in get_implementations(settings):
                    evaluate_job(config, name, model, implementation).save()
            selection, entrants = plan_selection(name, config)
            selection.status = "finished" if entrants else "skipped"
            (select_model(selection, entrants, options, 0) if entrants else selection).save()
        for sweep in sweeps:
            sweep.save()
        Examples().write(EXAMPLES_PATH)
        RunIds().write(RUN_IDS_PATH)
    config.sweeps = dict.fromkeys(
        sweep.sweep for sweep in sweeps
    )  # the report reads only the names
    return Study(directory, config)


def evaluate_job(config, name, model, implementation):
    result = Result(
        job=name,
        dataset=name,
        model=model,
        implementation=implementation,
        settings=config.jobs[name].models[model],
        seeds=config.seeds,
        fingerprint="",
        data_hash="",
    )
    try:
        return evaluate_model(result, config.datasets[name])
    except (ValueError, InputError) as error:
        return result.model_copy(update={"status": "failed", "reason": str(error)})


def build_sweep(name, scored_params, dataset="flowers", **fields):
    """`scored_params` holds each point's parameters and its score, which is None if it failed."""
    points = [
        Point(model="knn", params=params, fold_scores=[score - 0.01, score + 0.01])
        if score
        else Point(model="knn", params=params, status="failed", reason="CANARY failed")
        for params, score in scored_params
    ]
    identity = {"sweep": name, "dataset": dataset, "fingerprint": "", "data_hash": ""}
    sweep = SweepResult(**identity, models=["knn"], points=points, **fields)
    sweep.best, sweep.test_metrics = sweep.rank_points()[0], {sweep.metric: 0.9}
    return sweep


def build_table(labels, **columns):
    table = pd.DataFrame(columns)
    kinds = {"f": "numeric", "M": "date", "O": "categorical"}
    column_kinds = {name: kinds[dtype.kind] for name, dtype in table.dtypes.items()}
    return Dataset(Rows(table, to_labels(labels)), columns=column_kinds)


@pytest.fixture(scope="session")
def make_study():
    return train_study


@pytest.fixture(scope="session")
def make_sweep():
    return build_sweep


@pytest.fixture(scope="session")
def markup_labels():
    return MARKUP_LABELS


@pytest.fixture(scope="session")
def public_study(tmp_path_factory):
    """Bundled tables and images, and mail with and without its headers."""
    random = np.random.default_rng(0)
    classes = random.choice(3, 400, p=[0.6, 0.25, 0.15])
    topics = np.where(random.random(400) < 0.7, classes, random.integers(3, size=400))
    bodies = [f"topic{topic} note{row} www.example.org" for row, topic in enumerate(topics)]
    bodies[::10] = [""] * 40
    header = "From: sender{0}@example.org\nSubject: sender9 {1}\n\nsender8 wrote:\n> sender7\n"
    senders = np.where(random.random(400) < 0.9, classes, 0)
    mails = [header.format(senders[row], row) + body for row, body in enumerate(bodies)]
    labels = np.array(["news", "sport", "tech"])[classes]
    rows = {
        name: Dataset(build_corpus(texts, labels), columns={"text": "text"})
        for name, texts in (("mail", mails), ("bare", bodies))
    }
    mail_options = {"source": "newsgroups", "evaluation": "holdout", "metric": "accuracy"}
    datasets = {
        "flowers": {"source": "iris", "folds": 3, "repeats": 2},
        "numerals": {"source": "digits", "train_rows": 400, "test_rows": 300},
        "loans": {"source": "loan", "repeats": 1},
        "unused": {"source": "tennis"},
        "mail": mail_options,
        "bare": mail_options | {"remove": ["headers"]},
    }
    models = {
        "flowers": {
            "knn": {},
            "cart-stump": {"max_depth": 1},
            "svm": {},
            "logistic": {"max_iter": 2, "n_jobs": 1},
        },
        "numerals": {"knn": {}, "bernoulli_nb": {"binarize": 15}, "multinomial_nb": {}},
        "loans": {"id3": {}, "knn": {"n_neighbors": 50}},
        "mail": {"multinomial_nb": {"alpha": 0.1}, "gaussian_nb": {}},
        "bare": {"multinomial_nb": {"alpha": 0.1}},
    }
    grid = [
        ({"n_neighbors": k, "metric": metric}, None if k == 500 else 0.9 - k / 100 + index / 50)
        for k in (1, 3, 9, 500)
        for index, metric in enumerate(["cosine", "manhattan", "euclidean"])
    ]
    sweeps = [
        build_sweep("k", [({"n_neighbors": k}, 0.8 + k / 50) for k in (1, 3, 5)]),
        build_sweep("size", [({"train_size": size}, 0.5 + size / 3) for size in (0.01, 0.1, 1.0)]),
        build_sweep("grid", grid),
    ]
    sweeps[2].points[0].converged = False
    study = train_study(tmp_path_factory.mktemp("public"), datasets, models, rows, sweeps)
    compute_examples().write(study.directory / EXAMPLES_PATH)
    run_ids = {"flowers/knn/scratch": "a1", "flowers/knn/sklearn": "b2", "sweep k": "c3"}
    run_ids["flowers/selected"] = "d4"
    RunIds(ids=run_ids, experiment_id="7").write(study.directory / RUN_IDS_PATH)
    return study.render()


@pytest.fixture(scope="session")
def own_study(tmp_path_factory):
    """A user's datasets, with "canary" or 7777 in their cells and markup in their labels."""
    directory, random = tmp_path_factory.mktemp("own"), np.random.default_rng(0)
    classes = random.choice(5, 300, p=[0.4, 0.3, 0.15, 0.1, 0.05])
    labels = np.array(MARKUP_LABELS)[classes]
    table = {
        "<b>身高</b>": (777_770 + classes + random.normal(size=300)).round(2),
        "$y$|z": np.where(random.random(300) < 0.1, np.nan, classes % 2 + random.normal(size=300)),
        "city": random.choice(["canary-north", "canary-south"], 300),
        "<i>leak</i>": [f"canary{index}" for index in classes],
        "label": labels,
    }
    pd.DataFrame(table).to_csv(directory / "table.csv", index=False)
    topics = np.where(random.random(300) < 0.7, classes, random.integers(5, size=300))
    texts = [f"canary{topic} wrote <i> canaryrow{row}" for row, topic in enumerate(topics)]
    is_late = np.arange(300) >= 200  # the majority class changes with time
    visit_labels = np.where(random.random(300) < np.where(is_late, 0.9, 0.35), "ill", "well")
    class_numbers = np.arange(600) % 100
    rows = {
        "notes": Dataset(
            build_corpus(texts, labels), columns={"text": "text"}, notes=["canary note"]
        ),
        "visits": build_table(
            visit_labels,
            x=(visit_labels == "ill") + random.normal(size=300),
            day=pd.date_range("2024-01-01", periods=300, unit="us"),
            patient=[f"canary{row // 3}" for row in range(300)],
        ),
        "noise": Dataset(
            Rows(
                sparse.random_array((120, 5), density=0.4, format="csr", rng=random),
                to_labels(random.integers(2, size=120)),
            ),
            columns=dict.fromkeys("12345", "numeric"),
        ),
        "crowd": build_table(
            [f"{'department ' * 9}{number}" for number in class_numbers],
            x=class_numbers + random.normal(size=600),
        ),
    }
    holdout = {"path": "table.csv", "target": "label", "evaluation": "holdout"}
    structure = {"time_column": "day", "group_column": "patient", "metric": "log_loss"}
    datasets = {"tennis": {"source": "tennis"}} | dict.fromkeys(["表格", *rows], holdout)
    datasets["visits"] = holdout | structure | {"evaluation": "cross-validation", "folds": 3}
    models = {
        "表格": {"cart": {"max_depth": 2}, "gaussian_nb": {}, "multinomial_nb-x": {"alpha": -1}},
        "notes": {"multinomial_nb": NO_TWIN},
        "visits": {"svm": NO_TWIN, "gaussian_nb": {}, "logistic": NO_TWIN},
        "noise": {"cart": NO_TWIN}
        | {f"multinomial_nb-{index}": NO_TWIN | {"alpha": index + 1} for index in range(19)},
        "crowd": {"gaussian_nb": NO_TWIN},
    }
    sweep = build_sweep("k", [({"n_neighbors": 1}, 0.8), ({"n_neighbors": 999}, None)], "notes")
    return train_study(directory, datasets, models, rows, [sweep], seed=[0, 1]).render()
