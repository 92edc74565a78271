import pytest


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text or bytes to a file and returns its path."""

    def write_content(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write_content
