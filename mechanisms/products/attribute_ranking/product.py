"""`attribute-ranking`, as the registry knows it."""

from pathlib import Path
from typing import Any

import numpy as np

from mechanisms.errors import InputError
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.contributions import expected_bound
from mechanisms.privacy.curator import Curator
from mechanisms.products.attribute_ranking import derived, direct, fidelity
from mechanisms.products.attribute_ranking.classifiers import ATTRIBUTES, BL, BTK, classify, write_ranking
from mechanisms.products.attribute_ranking.gains import strength
from mechanisms.products.attribute_ranking.options import RankingOptions
from mechanisms.products.attribute_ranking.synthetic import read_tables
from mechanisms.products.shared.labels import features
from mechanisms.releases.contract import Derivation, ExpectedError, Loading, Product
from mechanisms.releases.manifest import MANIFEST, read_manifest
from mechanisms.schema.model import Schema

_ERROR_A_DEVIATION = 3  # in a strength, for noise in a count of all the rows; as seen on the benchmarks' tuning half
_USELESS_ERROR = 0.25  # few strengths differ by more


def rank_file(release: Path, file: Path) -> dict[str, Any]:
    """What a release's classifiers make of a synthetic table."""
    for name in (MANIFEST, ATTRIBUTES, BTK, BL):
        if not (release / name).is_file():
            raise InputError(f"{release} has no {name}. Put all the files of an attribute-ranking release in it.")
    manifest = read_manifest(release)
    options = RankingOptions.model_validate(manifest.options)
    tables = read_tables(file, manifest.public_schema, options.label)
    if not tables[0].any():
        raise InputError(f'{file.name} has no row with a class of "{options.label}". Give a table that has some.')
    return classify(release, np.array([strength(table) for table in tables]), options.top(len(tables)))


def _extend(
    curator: Curator,
    gains: direct.Gains,
    spent: Budget,
    budget: Budget,
    options: RankingOptions,
    rng: np.random.Generator,
) -> direct.Gains:
    return direct.measure(curator, budget, spent + budget, options.label, gains)


def _derive(source: Path, options: RankingOptions, rng: np.random.Generator, out: Path) -> None:
    write_ranking(derived.infer(source, options.label, rng), options, rng, out)


def _expected_error(schema: Schema, budget: Budget, people: int, options: RankingOptions) -> ExpectedError:
    each = budget.split(*[1] * len(features(schema, options.label)))[0]
    error = min(1.0, _ERROR_A_DEVIATION * expected_bound(schema).noise(schema, each).deviation / max(people, 1))
    explanation = f"Noise may move an attribute's strength by about {error:.2g}. Most strengths lie between 0 and 0.5."
    return ExpectedError("strength error", round(error, 4), explanation, error >= _USELESS_ERROR)


ATTRIBUTE_RANKING = Product(
    name="attribute-ranking",
    title="Attribute ranking",
    summary="Which columns tell most about a label, with the chance that each claim is right.",
    question="What goes with what?",
    error_in_brief="A strength is within about ±{value}.",
    takes=("table",),
    options=RankingOptions,
    fit=lambda curator, schema, budget, options, rng: direct.measure(curator, budget, budget, options.label),
    extend=_extend,
    write=lambda gains, options, rng, out: write_ranking(gains.model(rng), options, rng, out),
    expected_error=_expected_error,
    compare_with_raw=fidelity.compare,
    loading=Loading(
        "ranking.json",
        'chances = pandas.read_json("ranking.json", typ="series")["be_top_k"]\n'
        'table = pandas.Series(chances).sort_values(ascending=False).to_frame("be_top_k")',
    ),
    derivations={"synthetic-table": Derivation(RankingOptions, _derive)},
)
