import pytest

from scratchlab.study.examples.records import Example, Examples, compare_exact, compare_rounded
from scratchlab.study.stages.examples import compute_examples


@pytest.fixture(scope="module")
def examples():
    return compute_examples()


def test_our_estimators_give_every_expected_value(examples):
    values = [value for example in examples.examples for value in example.values]
    assert [value.computed for value in values] == [value.expected for value in values]
    assert examples.match_count == examples.value_count == 51


def test_they_are_stored_with_their_attribution(examples, tmp_path):
    examples.write(tmp_path / "examples.json")
    stored = Examples.read(tmp_path / "examples.json")
    assert stored == examples
    assert stored.examples[0].attribution == "Li Hang, Statistical Learning Methods"


def test_a_wrong_value_is_counted_as_wrong():
    values = [
        compare_rounded("near enough", "0.420", 0.41997),
        compare_rounded("last digit off", "0.420", 0.4206),
        compare_exact("other order", "house job", ["job", "house"]),
    ]
    assert [value.matches for value in values] == [True, False, False]
    assert (
        Examples(
            examples=[Example(title="", attribution="", description="", values=values)]
        ).match_count
        == 1
    )


def test_the_steps_reach_the_expected_values_from_the_input_table(examples):
    loan, tennis, posts, _, smoothing, boosting, margin, *_ = examples.examples
    assert loan.table[0] == ["row", "age", "job", "house", "credit", "granted"]
    assert len(loan.table) == 16
    assert loan.steps[3].endswith("0.9710 − 9/15 × H(6, 3) − 6/15 × H(0, 6) = 0.4200.")
    assert tennis.steps[1].endswith("0.2467 / 1.5774 = 0.1564.")
    abusive, fine = (float(step.split()[-1].rstrip(".")) for step in posts.steps[3:])
    assert abusive / (abusive + fine) == pytest.approx(0.90606, abs=2e-5)
    assert smoothing.steps[3].endswith("30/90 × 9/104 × 21/104 × 64/104 = 0.0035844.")
    assert "+1 below 8.5 is wrong at x = 3, 4, 5" in boosting.steps[2]
    assert boosting.steps[3].endswith("= 0.1818 and a = 0.7520.")
    assert margin.steps[2].endswith("= (0.5, 0.5), and b = 1 − w·x₁ = -2.")
