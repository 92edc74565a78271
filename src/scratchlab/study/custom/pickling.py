"""Storing a user's fitted estimator as a pickle that can refer to trusted code only.

An ordinary pickle can call any function. Here it can refer to:

- containers, arrays, sparse matrices, data frames and random generators;
- what the class's files in the study define;
- the classes of scikit-learn, of our models, and of the packages that those files import or that
  params.yaml names. Of these classes, only an estimator's Python constructor can be called.
"""

import inspect
import io
import pickle
import re
from typing import Any

import numpy as np

from scratchlab.errors import InputError
from scratchlab.study.custom.loading import make_class_error
from scratchlab.study.custom.sources import find_sources, get_package_name

DATA_NAMES = re.compile(
    r"""builtins:(bool|bytearray|bytes|complex|dict|float|frozenset|int|list|range|set|slice|str|tuple)
    |collections:(Counter|OrderedDict|defaultdict|deque)
    |datetime:(date|datetime|timedelta)|decimal:Decimal|fractions:Fraction|random:Random
    |types:SimpleNamespace
    |numpy:(ndarray|matrix|dtype|bool|str_|u?int\d+|float\d+)
    |numpy\._core\.(multiarray:(_reconstruct|scalar)|numeric:_frombuffer)
    |numpy\.random\.(_pickle:__\w+_ctor|bit_generator:(SeedSequence|__pyx_unpickle_SeedSequence)
        |_mt19937:MT19937|_pcg64:PCG64)
    |scipy\.sparse\._(csr|csc|coo):\w+_(array|matrix)|scipy\.spatial\._c?kdtree:c?KDTree
    |pandas(\.\w+)*:(DataFrame|Series|(Range|Multi)?Index|_new_Index|(Single)?BlockManager
        |_unpickle_block|Categorical|(Categorical|String)Dtype|(Arrow)?StringArray
        |__pyx_unpickle_NDArrayBacked)
    |pyarrow\.lib:(_restore_array|chunked_array|py_buffer|type_for_alias)""",
    re.VERBOSE,
)
# These have classes that write files or evaluate text, so only DATA_NAMES applies to them.
GENERAL_PACKAGES = {"numpy", "pandas", "pyarrow", "scipy", "scratchlab"}
MODEL_MODULES = re.compile(r"sklearn\.(?!externals|datasets).+|scratchlab\.(models|features)\..+")
SCRIPT_MODULES = re.compile(r"\.(__main__|conftest|setup|tests?)\b")
CYTHON_CONSTRUCTORS = ("newObj", "__pyx_unpickle_")


def dump_estimator(estimator: Any, location: str) -> bytes:
    """Pickle an instance of the class at `location`, and check that it can be loaded again."""
    try:
        content = pickle.dumps(estimator, protocol=5)
        load_estimator(content, location)
    except Exception as error:
        problem = (
            f"it cannot be saved: {error}. Keep arrays, containers, estimators and instances of "
            "your own top-level classes in its attributes, and no lambda."
        )
        raise make_class_error(location, problem, type(estimator)) from error
    return content


def load_estimator(content: bytes, location: str) -> Any:
    """Unpickle an instance of the class at `location`, which `load_class` has imported."""
    return RestrictedUnpickler(content, location).load()


class RestrictedUnpickler(pickle.Unpickler):
    def __init__(self, content: bytes, location: str) -> None:
        super().__init__(io.BytesIO(content))
        self.location, self.sources = location, find_sources([location])

    def find_class(self, module_name: str, name: str) -> Any:
        reference = f"{module_name}:{name}"
        is_ufunc = module_name == "numpy" and isinstance(vars(np).get(name), np.ufunc)
        if is_ufunc or DATA_NAMES.fullmatch(reference):
            return super().find_class(module_name, name)
        is_study_file = module_name in self.sources.study_files
        if is_study_file or self._is_trusted_package_module(module_name):
            value = super().find_class(module_name, name)
            # A module also has an attribute for everything that it imports.
            owner = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
            if owner == (module_name, name):
                if is_study_file or name.startswith(CYTHON_CONSTRUCTORS):
                    return value
                if inspect.isclass(value):
                    return _disable_constructor(value)
        raise InputError(f"it refers to {reference}, which is no part of {self.location}")

    def _is_trusted_package_module(self, module_name: str) -> bool:
        packages = self.sources.installed_packages - GENERAL_PACKAGES - {"sklearn"}
        is_trusted = (
            MODEL_MODULES.fullmatch(module_name) or get_package_name(module_name) in packages
        )
        return bool(is_trusted) and not SCRIPT_MODULES.search(module_name)


def _disable_constructor(stored_class: Any) -> Any:
    """Return a class whose only use is to allocate an instance, which the pickle then fills."""
    if hasattr(stored_class, "get_params") or not inspect.isfunction(stored_class.__init__):
        return stored_class
    methods = {"__new__": lambda _: stored_class.__new__(stored_class)}
    return type(stored_class.__name__, (), methods)
