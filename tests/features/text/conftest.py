import numpy as np
import pytest

WORDS = """
    a b I x9 42 _ the The and of STRASSE straße café Éa naïve ﬁn ²³ слово λόγος 𝐚𝐛
    don't e-mail prefix12 prefix123 prefix124 internationalise internationalize
"""
FRAGMENTS = [
    *WORDS.split(),
    *[" "] * 25,
    *["  ", "\n", "\t ", "\xa0", "\x1c", ".", ", ", "\0", "😀", "\ud800"],
]


@pytest.fixture(scope="session")
def make_documents():
    """Seeded text with every UTF-8 width, unusual whitespace, NULs and shared prefixes."""

    def generate_documents(seed, count):
        rng = np.random.default_rng(seed)
        lengths = rng.integers(0, 40, count) * (rng.random(count) > 0.1)
        return ["".join(FRAGMENTS[i] for i in rng.integers(0, len(FRAGMENTS), n)) for n in lengths]

    return generate_documents
