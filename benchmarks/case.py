"""One row of the benchmark: a model, an input, a workload and a target."""

from dataclasses import dataclass, field
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, Literal, get_args

from benchmarks import cases

type Workload = Literal["fit + predict", "one row", "sweep", "ten times the rows"]


@dataclass
class Case:
    model: str  # a key of the model registry, or the name of a transformer
    data: str  # a key of `data.LOADERS`
    params: dict[str, Any] = field(default_factory=dict)
    target: float | None = None  # the speed-up over scikit-learn; `targets` has the defaults
    twin: dict[str, Any] = field(default_factory=dict)  # parameters of the twin, such as its solver
    twin_pixel_dtype: str = "float32"  # the dtype on which the twin is fastest
    workload: Workload = "fit + predict"
    grid: dict[str, list[Any]] = field(default_factory=dict)
    skipped_peers: tuple[str, ...] = ()  # those that would take minutes
    is_headline: bool = False
    note: str = ""  # printed after the comparison of outputs

    @property
    def name(self) -> str:
        settings = [f"{key}={value}" for key, value in self.params.items()] + list(self.grid)
        return f"{self.model} {' '.join(settings)}".strip()

    @property
    def description(self) -> str:
        return f"{self.name}, {self.data}, {self.workload}"


def load_cases() -> list[Case]:
    """Return the `CASES` of every module in `benchmarks.cases`, ordered by workload."""
    modules = iter_modules(cases.__path__, f"{cases.__name__}.")
    workloads = get_args(Workload.__value__)
    return sorted(
        (case for module in modules for case in import_module(module.name).CASES),
        key=lambda case: workloads.index(case.workload),
    )
