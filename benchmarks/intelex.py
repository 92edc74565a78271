"""scikit-learn-intelex, timed in a persistent child process in its own Python 3.14 environment.

This module is also the child's program, so it imports neither scratchlab nor anything new in 3.15.
The child times each sample itself, which excludes its start-up and the transfer of data.
"""

import atexit
import os
import pickle
import subprocess
import sys
import warnings
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

from benchmarks.timing import Sample, Sampler, take_sample
from benchmarks.workloads import prepare_workload

ROOT = Path(__file__).parents[1]
ENVIRONMENT = ROOT / ".venv-intelex"


def is_intelex_installed() -> bool:
    return any(ENVIRONMENT.glob("lib/*/site-packages/sklearnex"))


def build_remote_sampler(
    class_name: str, params: dict[str, Any], data: Any, is_one_row: bool = False
) -> Sampler:
    """Return a sampler of the workload in the child, which holds only the latest case."""
    _send_request((class_name, params, data, is_one_row))
    return _send_request


def _send_request(request: Any) -> Any:
    process = _start_worker()
    try:
        pickle.dump(request, process.stdin)
        process.stdin.flush()
        return pickle.load(process.stdout)
    except BrokenPipeError, EOFError:
        raise RuntimeError(f"The intelex process exited with code {process.wait()}.") from None


@cache
def _start_worker() -> Any:
    command, pipe = [str(ENVIRONMENT / "bin/python"), "-m", "benchmarks.intelex"], subprocess.PIPE
    process = subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe)
    atexit.register(process.communicate)  # closes the child's input, which ends it
    return process


def _serve_requests() -> None:
    """Store each case that arrives on stdin, and answer each call count with a sample."""
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library's output is not a response
    warnings.simplefilter("ignore")
    # The same limit as scikit-learn's L-BFGS gets from `limit_scipy_blas_threads`.
    pools = ThreadpoolController()
    paths = [pool["filepath"] for pool in pools.info() if "scipy.libs" in pool["filepath"]]
    pools.select(filepath=paths).limit(limits=1)
    with responses, suppress(EOFError):
        while True:
            match pickle.load(sys.stdin.buffer):
                case (class_name, params, data, is_one_row):
                    build_estimator = partial(resolve_name(class_name), **params)
                    workload = prepare_workload(build_estimator, data, is_one_row)
                    response: tuple[Any, Sample] | None = None
                case call_count:
                    (predictions, _), sample = take_sample(workload, call_count)
                    response = (predictions, None), sample  # the parent cannot load the estimator
            pickle.dump(response, responses)
            responses.flush()


if __name__ == "__main__":
    _serve_requests()
