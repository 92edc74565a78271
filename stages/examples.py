"""Compute the textbooks' worked examples."""

from scratchlab.study.config.paths import EXAMPLES_PATH
from scratchlab.study.stages.examples import compute_examples

if __name__ == "__main__":
    examples = compute_examples()
    examples.write(EXAMPLES_PATH)
    print(f"{examples.matched} of {examples.count} worked values match")
