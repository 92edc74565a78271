"""The examples stage: compute the worked examples, and compare them with the expected values."""

from scratchlab.study.config.paths import EXAMPLES_PATH
from scratchlab.study.config.schema import Config
from scratchlab.study.examples import adaboost, naive_bayes, svm, trees, tutorials
from scratchlab.study.examples.records import Examples


def run_examples(config: Config) -> None:
    examples = compute_examples()
    examples.write(EXAMPLES_PATH)
    print(f"{examples.match_count} of {examples.value_count} worked values match")


def compute_examples() -> Examples:
    return Examples(
        examples=[
            trees.compute_loan_tree(),
            trees.compute_tennis_gains(),
            naive_bayes.compute_abusive_posts(),
            naive_bayes.compute_bayes_rule(),
            naive_bayes.compute_smoothing(),
            adaboost.compute_ten_points(),
            svm.compute_maximum_margin(),
            tutorials.compute_binarizer(),
            tutorials.compute_tutorial_splits(),
        ]
    )
