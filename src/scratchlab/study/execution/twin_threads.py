"""The thread settings on which scikit-learn is fastest, so that no ratio favours our models."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from scipy import sparse
from threadpoolctl import ThreadpoolController

MIN_PARALLEL_DISTANCE_COUNT = 10**7
MIN_PARALLEL_FOREST_ROW_COUNT = 1000


def set_fastest_n_jobs(twin: Any, X_train: Any, X_test: Any) -> None:
    """`n_jobs=-1` speeds up scikit-learn's large forests and large dense neighbour searches.

    It slows the others. Its boosting uses every core by default, and AdaBoost and SVC only one.
    """
    if _is_twin(twin, "RandomForestClassifier") and twin.n_jobs is None:
        twin.set_params(n_jobs=-1 if X_train.shape[0] >= MIN_PARALLEL_FOREST_ROW_COUNT else None)
    if _is_twin(twin, "KNeighborsClassifier") and twin.n_jobs is None:
        is_large = X_train.shape[0] * X_test.shape[0] >= MIN_PARALLEL_DISTANCE_COUNT
        if is_large and not sparse.issparse(X_train) and twin.metric != "cosine":
            twin.set_params(n_jobs=-1)


def limit_scipy_blas_threads(estimator: Any) -> AbstractContextManager[Any]:
    """Limit SciPy's own BLAS to one thread while the twin's L-BFGS runs.

    Its idle threads would spin on the cores that NumPy's BLAS needs, and can triple the fit time.
    """
    if _is_twin(estimator, "LogisticRegression") and (
        estimator.solver == "lbfgs" or (estimator.solver == "auto" and not estimator.l1_ratio)
    ):
        return _find_scipy_blas().limit(limits=1)
    return nullcontext()


def _is_twin(estimator: Any, class_name: str) -> bool:
    # By name, so that a process imports only the twins that it runs.
    estimator_class = type(estimator)
    return (
        estimator_class.__module__.startswith("sklearn.") and estimator_class.__name__ == class_name
    )


@cache
def _find_scipy_blas() -> ThreadpoolController:
    pools = ThreadpoolController().select(user_api="blas")
    paths = [pool.filepath for pool in pools.lib_controllers]
    return pools.select(filepath=[path for path in paths if Path(path).parent.name == "scipy.libs"])
