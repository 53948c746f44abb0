"""Be Top-K and Be Larger: their features, their training on simulations, and their ONNX files."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, log_expit, ndtr

from mechanisms.products.attribute_ranking.options import RankingOptions

RANKING, BTK, BL, ATTRIBUTES = "ranking.json", "btk.onnx", "bl.onnx", "attributes.json"
_CLEAR = 12  # a gap of this many spreads leaves no doubt
_LEAST_SPREAD = 1e-6
_MINOR = 0.05  # scales a feature down, so that regularisation keeps it from memorising the simulated order
_SIMULATIONS, _MOST_PAIRS = 200, 20_000  # more train the classifiers better, and take longer
_FEATURES = {
    BTK: ["gap_to_bar", "gain", "rank", "values", "unmeasured_gap"],
    BL: ["gap", "gain", "rank", "values", "unmeasured_gap"],
}


@dataclass(frozen=True)
class Attributes:
    """What the classifiers know of each attribute. Strengths are square roots of gains."""

    names: list[str]
    values: list[int]
    measured: list[bool]
    seen: list[float]
    """The strength in the release's source."""
    estimate: list[float]
    spread: list[float]


Model = tuple[Attributes, np.ndarray]
"""With strengths that the raw data could have, as (simulation, attribute)."""


def write_ranking(model: Model, options: RankingOptions, rng: np.random.Generator, out: Path) -> None:
    known, possible = model[0], model[1][:_SIMULATIONS]
    k = options.top(len(known.names))
    of_each, of_pairs = _features(known, np.array(known.estimate), np.array(known.spread), k)
    ranks = np.argsort(np.lexsort([rng.random(possible.shape), -possible]))
    pairs = np.array(np.triu_indices(len(known.names), 1))
    some = [rng.permutation(pairs.shape[1])[: _MOST_PAIRS // len(ranks)] for _ in ranks]
    first, second = pairs[:, some]
    is_larger = np.take_along_axis(ranks, first, 1) < np.take_along_axis(ranks, second, 1)
    _save(_train(np.broadcast_to(of_each, (len(ranks), *of_each.shape)), ranks < k), out / BTK)
    _save(_train(of_pairs[first, second], is_larger), out / BL)
    _write_json(out / ATTRIBUTES, asdict(known))
    _write_json(out / RANKING, classify(out, np.array(known.seen), k))


def classify(release: Path, strengths: np.ndarray, k: int) -> dict[str, Any]:
    """Run a release's classifiers. A strength that disagrees with the release's source is trusted that much less."""
    known = Attributes(**json.loads((release / ATTRIBUTES).read_bytes()))
    change = strengths - known.seen
    of_each, of_pairs = _features(known, known.estimate + change, np.hypot(known.spread, change), k)
    top = _run(release / BTK, of_each)
    larger = _run(release / BL, of_pairs.reshape(-1, of_pairs.shape[-1])).reshape(len(top), -1).round(6)
    larger = np.triu(larger, 1) + np.tril(1 - larger.T, -1)
    order, names = np.lexsort([-larger.sum(axis=1), -top.round(6)]), known.names
    return {
        "be_top_k": {names[a]: round(float(top[a]), 6) for a in order},
        "be_larger": {names[a]: {names[b]: round(float(larger[a, b]), 6) for b in order if b != a} for a in order},
    }


def _features(known: Attributes, estimate: np.ndarray, spread: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Of each attribute, and of each ordered pair. Swapping a pair negates its features."""
    count = len(estimate)
    gaps = (estimate[:, None] - estimate) / np.maximum(np.hypot(spread[:, None], spread), _LEAST_SPREAD)
    gaps = np.clip(gaps, -_CLEAR, _CLEAR)
    rank = np.sign(gaps).sum(axis=1) / count
    own = _MINOR * np.column_stack([estimate**2, rank, np.log10(known.values) / 3])
    unmeasured = ~np.array(known.measured)
    doubtful = _MINOR * np.tanh(gaps) * (unmeasured[:, None] | unmeasured)
    of_pairs = np.dstack([gaps, own[:, None] - own, doubtful])
    margin = _margins(estimate, np.maximum(spread, _LEAST_SPREAD), k)
    of_each = np.column_stack([margin, own - own.mean(axis=0), _MINOR * np.tanh(margin) * unmeasured])
    return of_each, of_pairs


def _margins(estimate: np.ndarray, spread: np.ndarray, k: int) -> np.ndarray:
    """How many spreads each attribute lies above the bar that `k` of them are expected to pass."""
    if k == len(estimate):
        return np.full(k, _CLEAR)
    reach = _CLEAR * spread.max()
    bar = brentq(lambda bar: ndtr((estimate - bar) / spread).sum() - k, estimate.min() - reach, estimate.max() + reach)
    return np.asarray(np.clip((estimate - bar) / spread, -_CLEAR, _CLEAR))


def _train(features: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """A logistic regression's weights, scaled so that it is calibrated on simulations that it has not seen."""
    halves = [slice(0, None, 2), slice(1, None, 2)]
    weights = [_regress(features[half], answers[half]) for half in halves]
    unseen = np.concatenate([features[half] @ each for half, each in zip(halves, weights[::-1], strict=True)])
    mean = np.mean(weights, axis=0)
    scale = _regress(unseen[..., None] / mean[0], np.concatenate([answers[half] for half in halves]))
    return np.asarray(mean * scale / mean[0])


def _regress(features: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Examples of normal errors in the first feature decide the slope where the simulations all agree."""
    gaps = np.linspace(-3, 3, 24)
    normal = np.outer(gaps, np.eye(features.shape[-1])[0])
    rows = np.vstack([features.reshape(-1, features.shape[-1]), normal, normal])
    labels = np.concatenate([answers.ravel(), np.repeat([True, False], len(gaps))])
    weights = np.concatenate([np.ones(answers.size), 8 * ndtr(gaps), 8 * ndtr(-gaps)])
    signed, total = rows * np.where(labels, 1, -1)[:, None], weights.sum()

    def loss(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        """With a ridge, and its gradient. Loading scikit-learn for this would take longer than all the rest."""
        scores = signed @ slopes
        value = slopes @ slopes / 2 - weights @ log_expit(scores)
        return value / total, (slopes - (weights * expit(-scores)) @ signed) / total

    start, close = np.zeros(rows.shape[1]), {"gtol": 1e-4, "ftol": 1e-14}
    return np.asarray(minimize(loss, start, jac=True, method="L-BFGS-B", options=close).x)


def _save(weights: np.ndarray, path: Path) -> None:
    from onnx import TensorProto, helper

    graph = helper.make_graph(
        [
            helper.make_node("MatMul", ["features", "weights"], ["score"]),
            helper.make_node("Sigmoid", ["score"], ["probability"]),
        ],
        path.stem,
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["rows", len(weights)])],
        [helper.make_tensor_value_info("probability", TensorProto.FLOAT, ["rows", 1])],
        [helper.make_tensor("weights", TensorProto.FLOAT, [len(weights), 1], weights.tolist())],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"features": ",".join(_FEATURES[path.name])})
    path.write_bytes(model.SerializeToString())


def _run(path: Path, features: np.ndarray) -> np.ndarray:
    from onnxruntime import InferenceSession

    session = InferenceSession(path.read_bytes(), providers=["CPUExecutionProvider"])
    return np.asarray(session.run(None, {"features": features.astype(np.float32)})[0][:, 0], dtype=float).clip(0, 1)


def _write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
