"""The steps after a model's own scores: calibration, and the decision."""

from dataclasses import dataclass

import numpy as np

from scratchlab.datasets.dataset import Inputs
from scratchlab.models.text_table import format_cell
from scratchlab.runtime.arrays import FloatArray
from scratchlab.study.storage.predictor import Predictor
from scratchlab.study.storage.scores import compute_class_scores, has_probabilities

MAX_CLASS_COUNT = 5


@dataclass
class Decision:
    prediction: str
    notes: list[str]  # the calibration's formula
    table: list[list[str]]  # a header, then a row of steps for each of the first classes
    rule: str


def explain_decision(predictor: Predictor, row: Inputs) -> Decision:
    """The prediction and the calibrated probabilities are those of `predictor.predict`."""
    classes, calibration = predictor.metadata.classes, predictor.calibration
    prediction, *probabilities = predictor.predict(row).iloc[0]
    scores = compute_class_scores(predictor.estimator, predictor.transform(row), len(classes))[0]
    if has_probabilities(predictor.estimator):
        columns, score_name = {"model's probability": np.exp(scores)}, "log-probability"
    else:
        columns, score_name = {"model's score": scores}, "score"
    notes = []
    if calibration:
        columns |= {
            "margin": np.fmax(scores - scores.max(), calibration.min_margin),
            "bias": np.array(calibration.biases),
            "calibrated probability": np.array(probabilities),
        }
        notes = [
            f"calibrated probability = softmax({format_cell(calibration.linear_weight)} × margin − "
            f"{format_cell(calibration.log_weight)} × ln(1 − margin) + bias)",
            f"A margin is the model's {score_name} minus its largest, and at least "
            f"{format_cell(calibration.min_margin)}.",
        ]
    rule = f"it has the largest {list(columns)[-1].removeprefix("model's ")}"
    if calibration and len(set(calibration.class_weights)) > 1:
        if len(classes) == 2:
            rule = _describe_threshold(predictor, prediction, np.array(probabilities))
        else:
            weights = np.array(calibration.class_weights) / min(calibration.class_weights)
            columns |= {"class weight": weights, "product": weights * probabilities}
            rule = "it has the largest product of calibrated probability and tuned class weight"

    ranks = np.where(np.array(classes) == prediction, -np.inf, -list(columns.values())[-1])
    table = [["class", *columns]]
    for index in np.argsort(ranks, kind="stable")[:MAX_CLASS_COUNT]:
        cells = classes[index], *(values[index] for values in columns.values())
        table.append([format_cell(cell) for cell in cells])
    rule = f"The decision is {_quote(prediction)}, because {rule}."
    return Decision(prediction, notes, table, rule)


def _describe_threshold(predictor: Predictor, prediction: str, probabilities: FloatArray) -> str:
    classes, label = predictor.metadata.classes, predictor.metadata.positive_label
    assert predictor.calibration and label is not None
    index = classes.index(label)
    probability, threshold = probabilities[index], predictor.calibration.get_threshold(index)
    return (
        f"the calibrated probability of {_quote(label)}, {format_cell(probability)}, is "
        f"{'above' if prediction == label else 'not above'} the tuned threshold, "
        f"{format_cell(threshold)}"
    )


def _quote(label: str) -> str:
    return f"“{format_cell(label)}”"
