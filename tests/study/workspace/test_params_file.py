import pytest

from scratchlab.errors import InputError
from scratchlab.study.workspace.params_file import delete_entry


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "jobs:\n  b: 1 # kept\n  a:\n    x: 1\n\n    y: [\n      2\n  ]\n\n# Next.\nseed: 1\n",
            "jobs:\n  b: 1 # kept\n\n# Next.\nseed: 1\n",
        ),
        ("jobs:\n  a: {x: 1}\n  # Of b.\n  b: 2\n", "jobs:\n  # Of b.\n  b: 2\n"),
        ("jobs: # all\n  a:\n    x: 1", "jobs: {} # all"),
        ("jobs: {a: 1, b: 2}\n# Next.\nseed: null\n", "jobs: {b: 2}\n# Next.\nseed: null\n"),
    ],
    ids=["last entry", "first entry", "only entry", "flow style"],
)
def test_deleting_an_entry_keeps_the_comments_around_it(text, expected):
    assert delete_entry(text, "jobs", "a") == expected


def test_entry_that_an_alias_needs_is_refused():
    with pytest.raises(InputError, match=r"jobs\.a: cannot be deleted alone"):
        delete_entry("jobs:\n  a: &shared {x: 1}\n  b: *shared\n", "jobs", "a")
