"""One dataset's section: the results first, then the details, collapsed."""

from collections.abc import Iterator

from scratchlab.report.comparison import Comparison
from scratchlab.report.document import Section
from scratchlab.report.fitted_models import FittedModels
from scratchlab.report.inspection import boundaries, images, losses, top_terms, trees
from scratchlab.report.inspection.importances import inspect_importances
from scratchlab.report.inspection.staged_scores import inspect_staged_scores
from scratchlab.report.inspection.support_vectors import inspect_support_vectors
from scratchlab.report.sections import diagnostics, leaderboard, selection, sweeps, twins
from scratchlab.report.sections.custom_models import generate_custom_models
from scratchlab.report.sections.explanations import generate_explanations
from scratchlab.report.sections.misclassifications import (
    find_featureless_rows,
    generate_misclassifications,
)


def get_dataset_title(comparison: Comparison) -> str:
    return f"Dataset: {comparison.name}"


def build_dataset_section(comparison: Comparison) -> Section:
    models = FittedModels(comparison)
    featureless_rows = find_featureless_rows(comparison, models)
    open_sections = {
        "Which model, and how good": selection.generate_verdict(comparison),
        "What to check": diagnostics.generate_diagnostics(comparison, len(featureless_rows)),
        "How the models compare": leaderboard.generate_leaderboard(comparison),
        "Your own classes": generate_custom_models(comparison),
    }
    collapsed_sections = {
        "Precision, recall and calibration": selection.generate_decision_details(comparison),
        "Two predictions, explained": generate_explanations(comparison, models, featureless_rows),
        "Where it fails": generate_misclassifications(comparison, featureless_rows),
        "How it was selected": selection.generate_candidates(comparison),
        "Sweeps": sweeps.generate_sweeps(comparison),
        "More metrics of each model": leaderboard.generate_other_metrics(comparison),
        "Answers and times beside scikit-learn": twins.generate_twin_details(comparison),
        "What the models learned": _inspect_models(comparison, models),
        "Hyperparameters": leaderboard.generate_hyperparameters(comparison),
    }
    sections = [
        Section(title, list(blocks), is_collapsed=title in collapsed_sections)
        for title, blocks in (open_sections | collapsed_sections).items()
    ]
    return Section(get_dataset_title(comparison), [s for s in sections if s.blocks])


def _inspect_models(comparison: Comparison, models: FittedModels) -> Iterator[Section]:
    # A dataset that is another one with parts removed would show much the same again.
    if comparison.leaderboard and not (comparison.original and comparison.original.leaderboard):
        if comparison.metadata.image_shape:
            yield from images.inspect_classes(comparison, models)
            yield from images.inspect_neighbors(comparison, models)
        elif comparison.metadata.get_column_names("text"):
            yield from top_terms.inspect_terms(comparison, models)
        else:
            yield from trees.inspect_trees(comparison, models)
            yield from boundaries.inspect_boundaries(comparison)
    yield from inspect_importances(comparison, models)
    yield from inspect_staged_scores(comparison, models)
    yield from inspect_support_vectors(comparison, models)
    yield from losses.inspect_losses(comparison)
