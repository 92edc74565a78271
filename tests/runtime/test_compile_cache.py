"""The compile cache and the import graph, on a small package that each test edits."""

import json
import shutil
import signal
import subprocess
import sys

import pytest

from scratchlab.runtime.import_graph import PACKAGE_DIRECTORY

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and resource limits")

JIT_IMPORT = "from scratchlab.runtime.jit import jit, jit_inline\n"
MODULES = {
    "__init__": "",
    "constants": "FACTOR = 2\n",
    "formulas": JIT_IMPORT + "from scratchlab.constants import FACTOR\n"
    "@jit_inline\ndef scale(x): return FACTOR * x\n",
    "engine": JIT_IMPORT + "from scratchlab import formulas\n"
    "@jit\ndef apply_formula(x): return formulas.scale(x)\n",
    "unrelated": JIT_IMPORT + "@jit\ndef negate(x): return -x\n"
    "def make_adder(offset): return jit(lambda x: x + offset)\n",
}
# Sets `result` to the value at 10 and the number of cache hits, for two functions.
CALL_FUNCTIONS = """
from scratchlab.engine import apply_formula
from scratchlab.unrelated import negate
result = [[f(10), f.stats.cache_hits.total()] for f in (apply_formula, negate)]
"""
LIMIT_FILE_SIZE = """
import resource
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
"""
# Starting Numba takes over a second, so one process does that and forks for each script.
FORK_SERVER = """
import json, os, sys, traceback, numba
numba.njit(lambda: 1)()
for line in sys.stdin:
    if os.fork():
        if exit_code := os.waitstatus_to_exitcode(os.wait()[1]):
            print(exit_code, flush=True)
        continue
    directory, script = json.loads(line)
    sys.path.insert(0, directory)
    try:
        exec(script, namespace := {})
        result = namespace["result"]
    except Exception:
        result = traceback.format_exc()
    print(json.dumps(result), flush=True)
    os._exit(0)
"""


@pytest.fixture(scope="module")
def fork_server():
    command, pipe = [sys.executable, "-B", "-c", FORK_SERVER], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env={}) as process:
        yield process


@pytest.fixture
def package(tmp_path):
    directory = tmp_path / "scratchlab"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(PACKAGE_DIRECTORY / "runtime", directory / "runtime", ignore=ignore)
    for name, source in MODULES.items():
        (directory / f"{name}.py").write_text(source)
    return directory


@pytest.fixture
def run_script(fork_server, package):
    def run_in_new_process(script=CALL_FUNCTIONS):
        """Return the script's `result`, its traceback, or the exit code of a killed process."""
        print(json.dumps([str(package.parent), script]), file=fork_server.stdin, flush=True)
        return json.loads(fork_server.stdout.readline())

    return run_in_new_process


def replace_text(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("module", "old", "new", "expected"),
    [
        ("constants", "2", "3", [[30, 0], [-10, 1]]),
        ("formulas", "* x", "+ x", [[12, 0], [-10, 1]]),
        ("unrelated", "-x", "+x", [[20, 1], [10, 0]]),
    ],
)
def test_edit_invalidates_only_dependent_functions(package, run_script, module, old, new, expected):
    assert run_script() == [[20, 0], [-10, 0]]
    replace_text(package / f"{module}.py", old, new)
    assert run_script() == expected
    assert run_script() == [[value, 1] for value, _ in expected]
    assert len(list(package.glob("__pycache__/*.nbc"))) == 3  # old versions are deleted


@pytest.mark.parametrize(
    ("handler", "expected"), [("SIG_IGN", [[30, 0], [-10, 1]]), ("SIG_DFL", -signal.SIGXFSZ)]
)
def test_failed_or_killed_write_causes_a_recompilation(package, run_script, handler, expected):
    run_script()
    replace_text(package / "constants.py", "2", "3")
    # Past the size limit, a write raises OSError as on a full disk, or SIGXFSZ kills the process.
    set_handler = f"import signal; signal.signal(signal.SIGXFSZ, signal.{handler})"
    assert run_script(set_handler + LIMIT_FILE_SIZE + CALL_FUNCTIONS) == expected
    assert run_script() == [[30, 0], [-10, 1]]


@pytest.mark.parametrize("size", [0, 1000])
def test_empty_or_truncated_file_causes_a_recompilation(package, run_script, size):
    run_script()
    for path in package.glob("__pycache__/*.nbc"):
        path.write_bytes(path.read_bytes()[:size])
    assert run_script() == [[20, 0], [-10, 0]]
    assert run_script() == [[20, 1], [-10, 1]]


def test_reloaded_module_neither_reads_nor_writes_the_old_version(package, run_script):
    run_script()
    edit_and_reload = """
import importlib, pathlib
from scratchlab import constants, engine, formulas
pathlib.Path(constants.__file__).write_text("FACTOR = 3")
for module in (constants, formulas, engine):
    importlib.reload(module)
result = [engine.apply_formula(10), engine.apply_formula(0.5)]
"""
    assert run_script(edit_and_reload) == [30, 1.5]
    (package / "constants.py").write_text(MODULES["constants"])
    assert run_script(CALL_FUNCTIONS + "result = apply_formula(0.5)") == 1.0


def test_functions_compiled_in_different_processes_do_not_share_a_symbol(run_script):
    prefix = "import numba; from scratchlab.unrelated import make_adder\n"
    assert run_script(prefix + "result = make_adder(1)(10)") == 11
    assert run_script(prefix + "result = make_adder(2)(10)") == 12
    call_both = """
first, second = make_adder(1), make_adder(2)
result = [numba.njit(lambda x: (first(x), second(x)))(10), second.stats.cache_hits.total()]
"""
    assert run_script(prefix + call_both) == [[11, 12], 1]


@pytest.mark.parametrize("is_home_writable", [True, False])
def test_functions_run_when_the_package_is_not_writable(package, run_script, is_home_writable):
    # A file at the directory's path also stops root, which permissions do not.
    (package / "__pycache__").touch()
    home = str(package / ("home" if is_home_writable else "__pycache__"))
    script = f"import os; os.environ.update(HOME={home!r}, XDG_CACHE_HOME={home!r})"
    assert run_script(script + CALL_FUNCTIONS) == [[20, 0], [-10, 0]]
    assert run_script(script + CALL_FUNCTIONS) == [[20, is_home_writable], [-10, is_home_writable]]


def test_module_hash_follows_transitive_and_lazy_imports(package, run_script):
    (package / "cli.py").write_text("lazy from scratchlab.engine import apply_formula\n")
    script = """
from scratchlab.runtime.import_graph import hash_modules
result = [hash_modules([f"scratchlab.{name}"]) for name in ("cli", "unrelated")]
"""
    cli_hash, unrelated_hash = run_script(script)
    replace_text(package / "constants.py", "2", "3")
    new_cli_hash, new_unrelated_hash = run_script(script)
    assert new_cli_hash != cli_hash
    assert new_unrelated_hash == unrelated_hash
