import gzip
import tarfile

import pytest
lazy from sklearn.feature_extraction.text import TfidfVectorizer
lazy from sklearn.metrics import f1_score
lazy from sklearn.naive_bayes import MultinomialNB
lazy from sklearn.pipeline import make_pipeline

from scratchlab.datasets.public.newsgroups import read_newsgroups
from scratchlab.errors import InputError
from tests.datasets.small_files import encode_tar, generate_corrupt_copies

POST = "From: a\nSubject: b\n\nShe writes:\n> quoted\n| also\ncafé\n\nmore\n--\nsigned\n"
FILES = {
    "20news-bydate-train/sci.space/9": POST.encode("latin-1"),
    "20news-bydate-train/sci.space/10": b"ten",
    "./20news-bydate-train/rec.autos/5": b"five",
    "20news-bydate-test/sci.space/1": b"one",
}


def build_member(kind, **pax_headers):
    info = tarfile.TarInfo("20news-bydate-train/sci.space/2")
    info.type, info.linkname, info.pax_headers = kind, "elsewhere", pax_headers
    return info


def test_posts_are_sorted_by_group_and_file_name(write_file):
    data = read_newsgroups(write_file(gzip.compress(encode_tar(FILES | {"README": b"no post"}))))
    assert data.train.inputs["text"].tolist() == ["five", "ten", POST]
    assert data.train.labels.tolist() == ["rec.autos", "sci.space", "sci.space"]
    assert data.test.inputs["text"].tolist() == ["one"]


@pytest.mark.parametrize(
    ("remove", "expected"),
    [
        (["headers"], POST.removeprefix("From: a\nSubject: b\n\n")),
        (["footers"], POST.removesuffix("\n--\nsigned\n")),
        (["quotes"], POST.replace("She writes:\n> quoted\n| also\n", "")),
        (["quotes", "footers", "headers"], "café\n\nmore"),
    ],
)
def test_removals(write_file, remove, expected):
    data = read_newsgroups(write_file(encode_tar(FILES)), remove, categories=["sci.space"])
    assert data.train.inputs["text"].tolist()[1:] == [expected]


def test_unknown_choices_are_named(write_file):
    with pytest.raises(InputError, match=r"'header'.*headers"):
        read_newsgroups(write_file(encode_tar(FILES)), remove=["header"])
    with pytest.raises(InputError, match=r"'space'.*sci\.space"):
        read_newsgroups(write_file(encode_tar(FILES)), categories=["space"])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("../outside", "outside the archive"),
        ("/outside", "outside the archive"),
        ("20news-bydate-train/../../outside", "outside the archive"),
        ("..\\outside", "outside the archive"),
        ("20news-bydate-train/rec.autos/5", "appears twice"),
        (build_member(tarfile.SYMTYPE), "not a regular file"),
        (build_member(tarfile.LNKTYPE), "not a regular file"),
        (build_member(tarfile.REGTYPE, size=str(10**13)), "end of data"),
        (build_member(tarfile.REGTYPE, size=str(10**30)), "not the 20 Newsgroups archive"),
        (build_member(tarfile.REGTYPE, size="-1024"), "not the 20 Newsgroups archive"),
        (build_member(tarfile.DIRTYPE, size="-1024"), "not the 20 Newsgroups archive"),
        (
            build_member(tarfile.REGTYPE, **{"GNU.sparse.map": "0,x"}),
            "not the 20 Newsgroups archive",
        ),
        (build_member(tarfile.REGTYPE, **{"GNU.sparse.size": str(10**13)}), "not a regular file"),
    ],
)
def test_refuses_bad_members(write_file, name, message):
    with pytest.raises(InputError, match=message):
        read_newsgroups(write_file(encode_tar(FILES | {name: b""})))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"<html>Not found</html>", "not the 20 Newsgroups archive"),
        (encode_tar({}), "no posts"),
        (encode_tar(FILES)[:3072], "truncated"),
        (gzip.compress(encode_tar(FILES))[:-20], "truncated"),
        (gzip.compress(bytes(10**6)) * 5000, "bomb"),
    ],
    ids=range(5),
)
def test_refuses_bad_archives(write_file, content, message):
    with pytest.raises(InputError, match=message):
        read_newsgroups(write_file(content))


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.slow
def test_a_corrupt_archive_is_refused_or_read_completely(write_file, compress):
    refusal_count = 0
    for content in generate_corrupt_copies(compress(encode_tar(FILES)[:5120]), 400):
        try:
            data = read_newsgroups(write_file(content))
            assert (len(data.train.labels), len(data.test.labels)) == (3, 1)
        except InputError:
            refusal_count += 1
    assert refusal_count > 200


@pytest.mark.slow
@pytest.mark.parametrize(
    ("remove", "macro_f1"), [((), 0.88213), (("headers", "footers", "quotes"), 0.76995)]
)
def test_reproduces_the_scores_in_scikit_learns_guide(mirror, remove, macro_f1):
    groups = ["alt.atheism", "talk.religion.misc", "comp.graphics", "sci.space"]
    data = read_newsgroups(mirror / "newsgroups" / "20news-bydate.tar.gz", remove, groups)
    model = make_pipeline(TfidfVectorizer(), MultinomialNB(alpha=0.01))
    model.fit(data.train.inputs["text"], data.train.labels)
    predicted = model.predict(data.test.inputs["text"])
    score = f1_score(data.test.labels, predicted, average="macro")
    assert score == pytest.approx(macro_f1, abs=1e-5)
