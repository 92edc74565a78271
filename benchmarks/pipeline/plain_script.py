"""The peer of the pipeline: scikit-learn alone, with no report, tracking, cache or time limit.

`python plain_script.py fit PLAN` runs the fits that `fit_plan.py` lists, on both cores, and
`python plain_script.py predict MODEL FILE` classifies a CSV file with a saved pipeline.
"""

import sys

import joblib
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import cross_validate


def run_fits(plan_path: str) -> None:
    for X, y, evaluations, final_models in joblib.load(plan_path):
        for pipeline, splits in evaluations:
            cross_validate(pipeline, X, y, cv=splits, n_jobs=-1 if len(splits) > 1 else None)
        for pipeline in final_models:
            clone(pipeline).fit(X, y)


def print_predictions(model_path: str, csv_path: str) -> None:
    probabilities = joblib.load(model_path).predict_proba(pd.read_csv(csv_path))
    pd.DataFrame(probabilities).to_csv(sys.stdout)


if __name__ == "__main__":
    if sys.argv[1] == "fit":
        run_fits(*sys.argv[2:])
    else:
        print_predictions(*sys.argv[2:])
