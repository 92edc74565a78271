"""Pruning of a grown tree. Children have higher indices than their parent."""

import heapq

import numpy as np
from scipy.special import betaincinv

from scratchlab.models.tree.criteria import GAIN_TOLERANCE
from scratchlab.models.tree.engine.dtypes import Array
from scratchlab.models.tree.structure import LEAF, Tree
from scratchlab.runtime.arrays import FloatArray, Matrix


def estimate_error_rates(weights: FloatArray, correct: FloatArray, confidence: float) -> FloatArray:
    """Return the upper confidence limit p of each node's error rate. Shapes are (nodes,).

    With N = `weights` and E = N - `correct`, p solves P(Binomial(N, p) <= E) = `confidence`.
    """
    return betaincinv(weights - correct + 1, correct, 1 - confidence)


def prune_by_estimated_error(tree: Tree, confidence: float) -> Tree:
    """Return C4.5's pruned tree, in which errors are estimated from the training cases."""
    weights = tree.weighted_n_node_samples
    error_rates = estimate_error_rates(weights, tree.class_weights.max(axis=1), confidence)
    stopped_weights = weights - np.bincount(tree.parent[1:], weights[1:], tree.node_count)
    return _prune_by_error(tree, error_rates * weights, error_rates * stopped_weights)


def prune_by_validation_error(tree: Tree, X: Matrix, labels: Array, weights: FloatArray) -> Tree:
    """Return the tree after reduced-error pruning, in which errors are counted on held-out rows."""
    stopped = np.zeros_like(tree.class_weights)  # (nodes, classes), as is `reached`
    for rows, nodes, fractions in tree.find_terminal_nodes(X):
        np.add.at(stopped, (nodes, labels[rows]), fractions * weights[rows])
    reached, parent = stopped.copy(), tree.parent
    for node in reversed(range(1, tree.node_count)):
        reached[parent[node]] += reached[node]
    predicted = (np.arange(tree.node_count), tree.class_weights.argmax(axis=1))
    return _prune_by_error(
        tree, reached.sum(axis=1) - reached[predicted], stopped.sum(axis=1) - stopped[predicted]
    )


def _prune_by_error(tree: Tree, leaf_errors: FloatArray, stopped_errors: FloatArray) -> Tree:
    """From the bottom up, replace a subtree by a leaf unless that increases the error.

    `stopped_errors` is each node's error on the cases that reach none of its children.
    """
    errors, offsets = leaf_errors.tolist(), tree.child_offsets.tolist()
    becomes_leaf = np.zeros(tree.node_count, bool)
    for node in reversed(np.flatnonzero(tree.feature != LEAF).tolist()):
        subtree_error = stopped_errors[node] + sum(errors[offsets[node] : offsets[node + 1]])
        if errors[node] <= subtree_error * (1 + GAIN_TOLERANCE):
            becomes_leaf[node] = True
        else:
            errors[node] = subtree_error
    return tree.collapse_nodes(becomes_leaf)


def compute_effective_alpha(impurity_decrease: float, split_count: int) -> float:
    """Return (R(t) - R(T_t)) / (leaves(T_t) - 1), at which subtree T_t costs as much as leaf t."""
    return impurity_decrease / split_count


def prune_by_cost_complexity(tree: Tree, alpha: float) -> Tree:
    """Return the smallest subtree T that minimises R(T) + `alpha` * leaves(T)."""
    return tree.collapse_nodes(_find_weakest_links(tree)[0] <= alpha * (1 + GAIN_TOLERANCE))


def compute_pruning_path(tree: Tree) -> tuple[FloatArray, FloatArray]:
    """Return the alphas at which the tree shrinks, and R(T) = sum_leaves |S_t| / |S| * I(S_t)."""
    weights = tree.weighted_n_node_samples
    leaf_impurity = (tree.impurity * weights / weights[0])[tree.feature == LEAF].sum()
    alphas, increases = np.array([(0.0, leaf_impurity), *_find_weakest_links(tree)[1]]).T
    return alphas, increases.cumsum()


def _find_weakest_links(tree: Tree) -> tuple[FloatArray, list[tuple[float, float]]]:
    """Return each node's effective alpha, and the sorted (alpha, impurity decrease) of each link.

    A link is a group of splits that are pruned together. A split absorbs each link below it whose
    alpha is at least its own. A subtree's links are a max-heap of (alpha, decrease, split count).
    """
    alphas, decreases = np.zeros(tree.node_count), tree.impurity_decrease.tolist()
    offsets = tree.child_offsets.tolist()
    heaps: dict[int, list[tuple[float, float, int]]] = {}
    for node in reversed(np.flatnonzero(tree.feature != LEAF).tolist()):
        smaller_heap, heap = sorted((heaps.pop(offsets[node] + i, []) for i in (0, 1)), key=len)
        for link in smaller_heap:
            heapq.heappush_max(heap, link)
        alpha = decrease = decreases[node]
        split_count = 1
        while heap and heap[0][0] >= alpha * (1 - GAIN_TOLERANCE):
            _, link_decrease, link_split_count = heapq.heappop_max(heap)
            decrease, split_count = decrease + link_decrease, split_count + link_split_count
            alpha = compute_effective_alpha(decrease, split_count)
        heapq.heappush_max(heap, (alpha, decrease, split_count))
        alphas[node], heaps[node] = alpha, heap
    return alphas, sorted(link[:2] for link in heaps.get(0, []))
