"""Bai's Metropolis search for subtrees. A finite chain is not private, so it runs only on released rows.

It aims at the weight that `privacy/tree_draw.py` draws from exactly: prior × exp(score / scale). The chain holds a
choice for every node of the block. Those below a stop score nothing and follow the prior, so the target is unchanged.
"""

import numpy as np

from mechanisms.compiling import compiled, ones
from mechanisms.privacy.tree_counts import Shape, TreeSpace, leaves
from mechanisms.storage.partition import Partition

_WORK = 3_000_000_000  # about the most words of 64 rows that one search reads
_WORDS_A_VISIT, _STEPS_A_CHOICE = 50, 200  # a node's overhead; more steps find better subtrees, more slowly
_SWAP_CHANCE, _COOLING_SHARE, _HOTTEST_SHARE = 0.2, 0.7, 0.01  # hotter roams more, and has less time to settle


def search(
    partition: Partition,
    space: TreeSpace,
    log_prior: np.ndarray,
    scale: float,
    depth: int,
    embedding: int,
    rng: np.random.Generator,
) -> Shape:
    """Stacks blocks of `embedding` levels down to `depth`, with one chain for each block."""
    if not space.splits:
        return ()
    shape: Shape = ()
    for top in range(0, depth, embedding):
        height, reached = min(embedding, depth - top), space.rows_in_leaves(partition, tuple(sorted(shape)))
        roots = [leaf for leaf in leaves(shape) if leaf >> top == 1]
        words = partition.rows / 64 + len(roots) * (space.classes + _WORDS_A_VISIT)
        affordable = _WORK * height / depth / (words * 4 * height)
        steps = int(min(affordable, _STEPS_A_CHOICE * len(log_prior) * (2**height - 1)))
        for root, (bits, ends) in zip(roots, space.packed(partition, map(reached.__getitem__, roots)), strict=True):
            shape += walk(bits, ends, log_prior, scale, root, height, steps, rng)
    return tuple(sorted(shape))


def walk(
    bits: np.ndarray,
    ends: np.ndarray,
    log_prior: np.ndarray,
    scale: float,
    root: int,
    height: int,
    steps: int,
    rng: np.random.Generator,
) -> Shape:
    """The subtree under `root` at which one chain ends. It starts hot, so that its first splits do not trap it."""
    hottest = max(scale, _HOTTEST_SHARE * int(np.bitwise_count(bits[0]).sum()))
    scales = scale * (hottest / scale) ** np.maximum(0, 1 - np.arange(steps) / (_COOLING_SHARE * steps))
    prior = np.exp(log_prior)
    choices = np.zeros(2 ** (height + 1), dtype=np.int64)
    nodes, proposals = rng.integers(1, 2**height, steps), rng.choice(len(prior), steps, p=prior / prior.sum())
    swaps, slack = rng.random(steps) < _SWAP_CHANCE, scales * rng.standard_exponential(steps)
    _run(bits, ends, choices, np.empty((height + 1, bits.shape[1]), dtype=np.uint64), nodes, proposals, swaps, slack)

    def below(node: int, named: int) -> Shape:
        if not choices[node]:
            return ()
        return ((named, int(choices[node]) - 1), *below(2 * node, 2 * named), *below(2 * node + 1, 2 * named + 1))

    return tuple(sorted(below(1, root)))


@compiled
def _run(
    bits: np.ndarray,
    ends: np.ndarray,
    choices: np.ndarray,
    masks: np.ndarray,
    nodes: np.ndarray,
    proposals: np.ndarray,
    swaps: np.ndarray,
    slack: np.ndarray,
) -> None:
    """A step draws a node's choice from the prior, or swaps it with its parent's. Either way the prior cancels, so
    the step stands if the score falls by no more than the scale times an exponential draw, its `slack`."""
    masks[0] = bits[0]
    for step in range(len(nodes)):
        node = nodes[step]
        top = node // 2 if swaps[step] and node > 1 else node
        level = _descend(bits, choices, masks, top)
        at_top, at_node = choices[top], choices[node]
        before = _score(bits, ends, choices, masks, top, level) if level >= 0 else 0
        choices[top] = at_node
        choices[node] = proposals[step] if top == node else at_top
        if level >= 0 and before - _score(bits, ends, choices, masks, top, level) > slack[step]:
            choices[top], choices[node] = at_top, at_node


@compiled
def _descend(bits: np.ndarray, choices: np.ndarray, masks: np.ndarray, node: int) -> int:
    """The node's level, with its rows left in `masks` at that level; or -1 if it lies below a stop."""
    level = 0
    while node >> level > 1:
        level += 1
        if not choices[node >> level]:
            return -1
    for at in range(1, level + 1):
        _narrow(bits, choices, masks, node >> (level - at), at)
    return level


@compiled
def _narrow(bits: np.ndarray, choices: np.ndarray, masks: np.ndarray, node: int, level: int) -> None:
    left, above, here = bits[choices[node // 2]], masks[level - 1], masks[level]
    flip = ~np.uint64(0) if node % 2 else np.uint64(0)
    for word in range(len(here)):
        here[word] = above[word] & (left[word] ^ flip)


@compiled
def _score(bits: np.ndarray, ends: np.ndarray, choices: np.ndarray, masks: np.ndarray, top: int, level: int) -> int:
    """The sum of the majority counts of the leaves under `top`, depth first."""
    node, total = top, 0
    while True:
        if choices[node]:
            node, level = 2 * node, level + 1
        else:
            most = 0
            for label in range(len(ends) - 1):
                rows, count = masks[level, ends[label] : ends[label + 1]], 0
                for word in range(len(rows)):
                    count += ones(rows[word])
                most = max(most, count)
            total += most
            while node != top and node % 2:
                node, level = node // 2, level - 1
            if node == top:
                return total
            node += 1
        _narrow(bits, choices, masks, node, level)
