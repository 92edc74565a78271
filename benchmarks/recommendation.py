"""Compare the model that a study recommends with scikit-learn's defaults, on rows that neither saw.

Run it as `python -m benchmarks.recommendation [TABLE]...`, with `SCRATCHLAB_SAMPLES` set.
"""

import io
import os
import subprocess
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np
import pandas as pd
from ruamel.yaml import YAML
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from scratchlab.study.config.paths import PARAMS_PATH, SELECTED_DIRECTORY
from scratchlab.study.storage.dataset_metadata import METADATA_FILE, DatasetMetadata
from scratchlab.study.storage.selection import SELECTION_FILE, Selection
from scratchlab.study.workspace.create_study import create_study

TARGETS = {
    "telco_churn": "churn",
    "lending_club": "Class",
    "hpc_jobs": "class",
    "diamonds": "cut",
    "flights": "late",
    "wages_panel": "union",
}
NEW_ROW_FRACTION, SPLIT_SEED = 0.4, 7
MAX_CATEGORY_COUNT = 255  # the limit of scikit-learn's boosting; rarer categories are merged
PEERS = ("Logistic", "Forest", "Boosting")


def split_table(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the study's rows and the new rows: later flights, other people, or random rows."""
    table = pd.read_csv(Path(os.environ["SCRATCHLAB_SAMPLES"], "tables", f"{name}.csv.gz"))
    units = pd.factorize(table["person"])[0] if "person" in table else np.arange(len(table))
    ranks = np.arange(units.max() + 1)[::-1]
    if name != "flights":
        ranks = np.random.default_rng(SPLIT_SEED).permutation(len(ranks))
    is_new = ranks[units] < NEW_ROW_FRACTION * len(ranks)
    return table[~is_new], table[is_new]


def run_study(
    directory: Path, rows: pd.DataFrame, new_rows: pd.DataFrame, target: str
) -> pd.DataFrame:
    """Run a study with the defaults of `add`, and return the output of `predict` for `new_rows`."""

    def run_command(program: str, *arguments: str) -> str:
        command = [str(Path(sys.executable).with_name(program)), *arguments]
        return subprocess.check_output(command, cwd=directory, text=True)

    create_study(directory, offline=True)
    (directory / PARAMS_PATH).write_text("seed: 2020\ndatasets: {}\njobs: {}\nsweeps: {}\n")
    rows.to_csv(directory / "data.csv", index=False)
    new_rows.drop(columns=target).to_csv(directory / "new.csv", index=False)
    run_command("scratchlab", "add", "data.csv", "--target", target)
    params = YAML().load(directory / PARAMS_PATH)
    for settings in params["jobs"]["data"]["models"].values():
        settings["twin"] = False  # a twin is never selected
    YAML().dump(params, directory / PARAMS_PATH)
    run_command("dvc", "repro", "select")
    return pd.read_csv(io.StringIO(run_command("scratchlab", "predict", "data", "new.csv")))


def extract_peer_inputs(rows: pd.DataFrame, metadata: DatasetMetadata) -> pd.DataFrame:
    """Return the columns that the study uses, with a date as its weekday and hour."""
    inputs = rows[metadata.get_column_names("numeric")].astype(float)
    for name in metadata.get_column_names("categorical"):
        inputs[name] = rows[name].astype(str)
    for name in metadata.get_column_names("date"):
        dates = pd.to_datetime(rows[name]).dt
        inputs[f"{name} weekday"], inputs[f"{name} hour"] = dates.day_name(), dates.hour
    return inputs


def build_peers(inputs: pd.DataFrame) -> list[Pipeline]:
    """Return the models of `PEERS` with default parameters, each with its usual preprocessing."""
    numeric = list(inputs.select_dtypes("number"))
    categorical = [name for name in inputs if name not in numeric]

    def build_pipeline(encoder: Any, numeric_steps: Any, estimator: Any) -> Pipeline:
        columns = make_column_transformer((encoder, categorical), (numeric_steps, numeric))
        return make_pipeline(columns, estimator)

    one_hot = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=MAX_CATEGORY_COUNT)
    ordinal = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=MAX_CATEGORY_COUNT
    )
    scaler = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    boosting = HistGradientBoostingClassifier(
        categorical_features=list(range(len(categorical))), random_state=0
    )
    return [
        build_pipeline(one_hot, scaler, LogisticRegression(max_iter=1000)),
        build_pipeline(one_hot, scaler, RandomForestClassifier(n_jobs=-1, random_state=0)),
        build_pipeline(ordinal, "passthrough", boosting),
    ]


def compute_roc_auc(y_true: pd.Series, probabilities: Any) -> float:
    """For more than two classes, return the mean of one against the rest. Columns are sorted."""
    scores = probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities
    return float(metrics.roc_auc_score(y_true, scores, multi_class="ovr"))


def score_peers(
    rows: pd.DataFrame, new_rows: pd.DataFrame, target: str, metadata: DatasetMetadata
) -> list[tuple[float, float]]:
    """Return each peer's score by the study's metric, and its ROC AUC."""
    inputs, new_inputs = (extract_peer_inputs(part, metadata) for part in (rows, new_rows))
    class_sizes, scores = rows[target].value_counts().sort_index(), []
    # Balanced accuracy is highest for the largest probability over prior, so the peers use that.
    priors = class_sizes.to_numpy() if metadata.metric == "balanced_accuracy" else 1
    for peer in build_peers(inputs):
        probabilities = peer.fit(inputs, rows[target]).predict_proba(new_inputs)
        y_pred = class_sizes.index[(probabilities / priors).argmax(axis=1)]
        score = getattr(metrics, f"{metadata.metric}_score")(new_rows[target], y_pred)
        scores.append((score, compute_roc_auc(new_rows[target], probabilities)))
    return scores


def compare_table(name: str) -> tuple[Selection, list[tuple[float, float]]]:
    """Return the selection, and the score and ROC AUC of the selected model and of each peer."""
    (rows, new_rows), target = split_table(name), TARGETS[name]
    with TemporaryDirectory() as directory:
        predictions = run_study(Path(directory), rows, new_rows, target)
        selection = Selection.read(directory / SELECTED_DIRECTORY / "data" / SELECTION_FILE)
        metadata = DatasetMetadata.read(directory / selection.directory / METADATA_FILE)
    score = getattr(metrics, f"{metadata.metric}_score")(new_rows[target], predictions.prediction)
    probabilities = predictions[[f"probability_{label}" for label in sorted(metadata.classes)]]
    roc_auc = compute_roc_auc(new_rows[target], probabilities.to_numpy())
    return selection, [(score, roc_auc), *score_peers(rows, new_rows, target, metadata)]


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    for cells in (headings, ["---"] * len(headings), *rows):
        print(f"| {' | '.join(cells)} |")
    print()


@click.command()
@click.argument("tables", nargs=-1, type=click.Choice(list(TARGETS)))
def main(tables: tuple[str, ...]) -> None:
    """Print Markdown tables for TABLES, by default all six."""
    if "SCRATCHLAB_SAMPLES" not in os.environ:
        raise click.UsageError("Set SCRATCHLAB_SAMPLES to a directory with tables/NAME.csv.gz.")
    warnings.simplefilter("ignore")
    comparisons = {name: compare_table(name) for name in tables or TARGETS}
    print_table(
        ["Table", "Selected model", "Metric", "Expected, with interval", "Obtained"],
        [
            [
                name,
                selection.best.model,
                selection.metric,
                "{:.3f} ({:.3f}–{:.3f})".format(
                    selection.expected_score, *selection.confidence_interval
                ),
                f"{scores[0][0]:.3f}",
            ]
            for name, (selection, scores) in comparisons.items()
        ],
    )
    for index, title in enumerate(["The study's metric", "ROC AUC"]):
        values = np.array([scores for _, scores in comparisons.values()])[:, :, index]
        values = np.column_stack([values, values[:, 1:].max(axis=1)])
        rows = zip([*comparisons, "Mean"], [*values, values.mean(axis=0)], strict=True)
        print_table(
            [title, "Selected model", *PEERS, "Best of the three"],
            [[name, *(f"{value:.4f}" for value in row)] for name, row in rows],
        )


if __name__ == "__main__":
    main()
