"""The files that a study copies from this package, and the format version that they declare."""

from pathlib import Path

from ruamel.yaml import YAML, YAMLError

from scratchlab.errors import InputError
from scratchlab.runtime.files import write_bytes_atomically
from scratchlab.runtime.import_graph import PACKAGE_DIRECTORY
from scratchlab.study.storage.records import FORMAT_VERSION, require_known_format

PIPELINE_PATH = Path("dvc.yaml")
FULL_REPORT_PATH = "reports/report.html"  # it shows cell values, so DVC tracks it and git does not
# A wheel contains the pipeline's files; a checkout has them at its root.
TEMPLATE_DIRECTORY = PACKAGE_DIRECTORY / "pipeline"
if not TEMPLATE_DIRECTORY.is_dir():
    TEMPLATE_DIRECTORY = PACKAGE_DIRECTORY.parents[1]
_UNTRACKED = ["__pycache__", "/.venv", "/.scratchlab", "/mlflow.db*", "/mlartifacts"]
_OUTPUTS = ["/build", "/data/raw", "/data/prepared", "/results", f"/{FULL_REPORT_PATH}"]
IGNORE_PATTERNS = {
    ".gitignore": [*_UNTRACKED, *_OUTPUTS, "/dvc_plots", "/mlruns"],
    ".dvcignore": [*_UNTRACKED, ".*.partial"],
    ".dvc/.gitignore": ["/config.local", "/tmp", "/cache"],
}


def get_pipeline_paths() -> list[Path]:
    """Return the stage scripts, then dvc.yaml, relative to a study."""
    scripts = sorted(TEMPLATE_DIRECTORY.glob("stages/*.py"))
    return [*(path.relative_to(TEMPLATE_DIRECTORY) for path in scripts), PIPELINE_PATH]


def read_study_format() -> int:
    """Return the `format_version` under `vars:` in dvc.yaml. Format 1 declared none."""
    try:
        variables = YAML(typ="safe").load(PIPELINE_PATH).get("vars", [])
    except YAMLError, AttributeError:
        raise InputError(f"{PIPELINE_PATH} is not a YAML mapping: restore it with git.") from None
    version = next((item["format_version"] for item in variables if "format_version" in item), 1)
    require_known_format(version, PIPELINE_PATH)
    return version


def make_outdated_error(version: int) -> InputError:
    return InputError(
        f"This study has format version {version}, and this scratchlab needs version "
        f"{FORMAT_VERSION}. Run `scratchlab upgrade`."
    )


def require_current_format() -> None:
    if (version := read_study_format()) < FORMAT_VERSION:
        raise make_outdated_error(version)


def append_missing_lines(path: Path, lines: list[str]) -> list[str]:
    """Add the `lines` that the file lacks, creating it if needed, and return them."""
    old_lines = path.read_bytes().splitlines() if path.exists() else []
    known_lines = {line.rstrip(b"/") for line in old_lines}
    missing_lines = [line for line in lines if line.encode() not in known_lines]
    if missing_lines or not path.exists():
        all_lines = [*old_lines, *map(str.encode, missing_lines)]
        write_bytes_atomically(path, b"".join(line + b"\n" for line in all_lines))
    return missing_lines
