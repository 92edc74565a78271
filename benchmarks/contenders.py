"""Samplers that run one case's workload, for our estimator and for each peer."""

from collections.abc import Callable, Collection
from functools import partial
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from benchmarks.case import Case
from benchmarks.data import Data, convert_inputs, encode_categories, load_data, take_first_rows
from benchmarks.intelex import build_remote_sampler, is_intelex_installed
from benchmarks.peers import FaissClassifier, LightGBMClassifier, XGBoostClassifier
from benchmarks.timing import SCRATCH, TWIN, Sampler, take_sample
from benchmarks.workloads import prepare_workload
from scratchlab.study.config.estimators import build_estimator
from scratchlab.study.config.model_entry import Implementation
from scratchlab.study.config.registry import MODEL_REGISTRY
from scratchlab.study.execution.twin_threads import limit_scipy_blas_threads, set_fastest_n_jobs
from scratchlab.study.sweeps.scoring import score_grid

ADAPTERS = {"faiss": FaissClassifier, "lightgbm": LightGBMClassifier, "xgboost": XGBoostClassifier}
PEERS = (TWIN, "intelex", *ADAPTERS)
# Each class, with the parameters that it gets beside the case's.
INTELEX_ESTIMATORS: dict[str, tuple[str, dict[str, Any]]] = {
    "knn": ("sklearnex.neighbors:KNeighborsClassifier", {}),
    # Its only solver on a CPU is L-BFGS, which needs more iterations to converge.
    "logistic": ("sklearnex.linear_model:LogisticRegression", {"max_iter": 1000}),
    "random_forest": (
        "sklearnex.ensemble:RandomForestClassifier",
        {"n_jobs": -1, "random_state": 0},
    ),
    "kernel_svm": ("sklearnex.svm:SVC", {}),
}


def build_samplers(case: Case, peers: Collection[str] = PEERS) -> dict[str, Sampler]:
    """Return a sampler per contender. Its output is the predictions and the fitted estimator."""
    data, estimator = load_data(case.data), _build_estimator(case, "scratch")
    samplers = {SCRATCH: _build_sampler(case, estimator, data)}
    if case.workload == "ten times the rows":
        query_count = None if case.model == "knn" else len(data[3]) // 10
        subset = take_first_rows(data, len(data[1]) // 10, query_count)
        return samplers | {"subset": _build_sampler(case, estimator, subset)}
    for peer in PEERS:
        if peer in peers and peer not in case.skipped_peers and _is_applicable(peer, case, data):
            samplers[peer] = _build_peer_sampler(peer, case, _convert_for_peers(case, data))
    return samplers


def _is_applicable(peer: str, case: Case, data: Data) -> bool:
    if peer == TWIN or case.workload == "sweep":
        return peer == TWIN
    is_sparse = sparse.issparse(data[0])
    if peer == "intelex":
        falls_back_to_twin = is_sparse and case.model in ("knn", "random_forest")
        return (
            case.model in INTELEX_ESTIMATORS and not falls_back_to_twin and is_intelex_installed()
        )
    if peer == "faiss":
        is_supported = case.model == "knn" and "metric" not in case.params and not is_sparse
    else:
        is_supported = case.model == "gradient_boosting"
    return is_supported and find_spec(peer) is not None


def _convert_for_peers(case: Case, data: Data) -> Data:
    """Return the data in the form on which the peers are fastest. The conversion is not timed."""
    if isinstance(data[0], pd.DataFrame) and case.model != "gradient_boosting":
        return encode_categories(data)
    if getattr(data[0], "dtype", None) == np.uint8:
        return _cast_inputs(data, case.twin_pixel_dtype)
    return data


def _build_peer_sampler(peer: str, case: Case, data: Data) -> Sampler:
    twin, is_one_row = _build_estimator(case, "sklearn"), case.workload == "one row"
    if peer == TWIN:
        set_fastest_n_jobs(twin, data[0], data[2][: 1 if is_one_row else None])
        if case.model == "random_forest" and is_one_row:
            twin.set_params(n_jobs=None)  # threads would only slow one prediction down
        return _build_sampler(case, twin, data)
    if peer == "intelex":
        class_name, params = INTELEX_ESTIMATORS[case.model]
        return build_remote_sampler(class_name, params | case.params, data, is_one_row)
    if peer == "faiss":
        data = _cast_inputs(data, "float32")
    return partial(take_sample, prepare_workload(partial(ADAPTERS[peer], twin), data, is_one_row))


def _build_estimator(case: Case, implementation: Implementation) -> Any:
    if case.model in MODEL_REGISTRY:
        return build_estimator(case.model, implementation, case.params | {"twin": case.twin}, 0)
    module = "preprocessing" if case.model == "Binarizer" else "feature_extraction.text"
    package = "scratchlab" if implementation == "scratch" else f"sklearn.{module}"
    return resolve_name(f"{package}:{case.model}")(**case.params)


def _build_sampler(case: Case, estimator: Any, data: Data) -> Sampler:
    if case.workload == "sweep":
        return partial(take_sample, _prepare_sweep(estimator, data, case.grid))
    estimator_class: Any = type(estimator)
    build_copy = partial(estimator_class, **estimator.get_params(deep=False))
    workload = prepare_workload(build_copy, data, case.workload == "one row")

    def sample(call_count: int) -> Any:
        with limit_scipy_blas_threads(estimator):
            return take_sample(workload, call_count)

    return sample


def _cast_inputs(data: Data, dtype: str) -> Data:
    return convert_inputs(data, lambda X: X.astype(dtype, copy=False))


def _prepare_sweep(estimator: Any, data: Data, grid: dict[str, Any]) -> Callable[[], Any]:
    X, y = data[:2]
    splits = list(StratifiedKFold(5).split(X, y))
    if hasattr(estimator, "predict_along"):
        return lambda: (score_grid(X, y, estimator, grid, splits).mean(axis=1), None)
    # Processes speed up a twin that uses one core, and slow down one that uses all.
    n_jobs = None if getattr(estimator, "n_jobs", None) else -1
    search = GridSearchCV(estimator, grid, cv=splits, refit=False, n_jobs=n_jobs)
    return lambda: (search.fit(X, y).cv_results_["mean_test_score"], None)
