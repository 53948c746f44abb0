"""Released coefficients beside those of the same model with no noise and no bound."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np

from mechanisms.products.regression.files import FILE
from mechanisms.products.regression.options import RegressionOptions
from mechanisms.products.regression.queries import Column, Derivatives, Design
from mechanisms.products.shared.columns import quantities
from mechanisms.releases.fidelity import Figure, RawData, Report
from mechanisms.releases.manifest import read_manifest
from mechanisms.schema.formulas import inert

_MOST_STEPS = 20  # where classes are separated, the steps never end


def compare(real: RawData, release: Path) -> Report:
    formula = RegressionOptions.model_validate(read_manifest(release).options).formula(real.schema)
    with (release / FILE).open(encoding="utf-8", newline="") as file:
        lines = list(csv.reader(file))[1:]
    terms = [line[0] for line in lines]
    features = []
    for field in formula.features:
        named = [at for at, name in enumerate(field.categories) if inert(f"{field.name}={name}") in terms]
        levels = tuple(map(float, [*(formula.levels(field) or [-1])[:1], *named]))
        features.append(Column(field.name, levels=levels) if field.is_category else _scaled(real, field.name))
    label = Column(formula.label, levels=formula.classes) if formula.classes else _scaled(real, formula.label)
    design = Design(label, tuple(features), formula.where)
    matrix, shift = design.to_data_units()
    exact = matrix @ _coefficients(real, design) + shift
    estimate, low, high = np.array([line[1:] for line in lines], float).T
    errors = np.abs(estimate - exact) / np.maximum((high - low) / 2, 1e-300)
    held = Figure(
        name="Intervals that hold",
        value=np.mean((low <= exact) & (exact <= high)),
        explanation="The share that hold the coefficient of a fit without privacy.",
    )
    error = Figure(name="Median error", value=np.median(errors), explanation="As a share of half the interval.")
    return Report(figures=[held, error], columns=[Figure(name=t, value=e) for t, e in zip(terms, errors, strict=True)])


def _scaled(real: RawData, name: str) -> Column:
    moments = sum(real.each(lambda rows: np.nansum(quantities(rows, name)[:, None] ** [1, 2], axis=0)))
    count = max(sum(real.each(lambda rows: np.count_nonzero(~np.isnan(quantities(rows, name))))), 1)
    mean, square = np.asarray(moments) / count
    return Column(name, mean, max(square - mean**2, 0) ** 0.5 or 1)


def _coefficients(real: RawData, design: Design) -> np.ndarray:
    def total(query: Derivatives) -> np.ndarray:
        parts = real.each(lambda rows: sum(each.total(each.values) for each in query.vectors(rows)))
        return np.zeros(query.size(real.schema)) + sum(parts)

    found, basis = np.zeros(design.terms), tuple(map(tuple, np.eye(design.terms)))
    for _ in range(_MOST_STEPS):
        query = Derivatives(design, tuple(found), basis, "gradient")
        move = np.linalg.lstsq(total(replace(query, asks="curvature")).reshape(design.terms, -1), total(query))[0]
        found = found + move
        if np.abs(move).max() < 1e-4:
            break
    return found
