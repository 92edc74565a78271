from scratchlab.study.sweeps.score_cache import cache_scores, read_cached_scores
from scratchlab.study.sweeps.tasks import FoldScore

SCORES = {("a", 1): FoldScore(1 / 3, False, 0.25), ("b", 1): FoldScore(0.0)}


def test_scores_of_several_writers_are_read_back_exactly_and_failures_are_not(tmp_path):
    other_scores = {("b", 1): FoldScore(0.0, seconds=0), ("c", 0): FoldScore(0.5)}
    cache_scores(tmp_path, SCORES | {("d", 0): FoldScore(failure="out of memory")})
    cache_scores(tmp_path, other_scores)
    assert read_cached_scores(tmp_path) == SCORES | other_scores


def test_a_truncated_or_altered_file_is_ignored_until_it_is_written_again(tmp_path):
    cache_scores(tmp_path, SCORES)
    (path,) = tmp_path.iterdir()
    content = path.read_bytes()
    truncations = [content[:size] for size in range(len(content))]
    for damaged in [*truncations, content.replace(b"25", b"75")]:
        path.write_bytes(damaged)
        assert read_cached_scores(tmp_path) == {}
    cache_scores(tmp_path, SCORES)
    assert read_cached_scores(tmp_path) == SCORES


def test_an_unwritable_directory_is_no_error(tmp_path):
    (tmp_path / "file").touch()
    cache_scores(tmp_path / "file" / "directory", SCORES)
    assert read_cached_scores(tmp_path / "file" / "directory") == {}
