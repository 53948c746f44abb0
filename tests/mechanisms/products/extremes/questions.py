"""What a buyer might ask of `statistics` and `regression`, drawn from the edges of a schema."""

from mechanisms.products.shared.columns import is_quantity
from mechanisms.products.statistics.levels import UNITS

_KINDS = ["sum", "mean", "median", "p1", "p99.9"]


def draw_statistics(rng, schema):
    numbers = [field.name for field in schema.columns if is_quantity(field)]
    measures = ["rows", "people", *(f"{kind}:{name}" for name in numbers for kind in _KINDS)]
    return {
        "measures": _some(rng, measures, [1, 1, 3, 12]),
        "by": [_grouping(rng, field, schema) for field in _some(rng, schema.columns, [0, 1, 1, 2, 4])],
        "where": _condition(rng, schema),
    }


def draw_regression(rng, schema):
    usable = [field for field in schema.columns if field.is_number or field.is_category]
    labels = [field for field in usable if is_quantity(field) or len(field.constraints.enum) == 2]
    label = rng.choice(labels or schema.columns)
    features = _some(rng, [field.name for field in usable if field is not label], [0, 1, 2, 5])
    return {"label": label.name, "features": features or None, "where": _condition(rng, schema)}


def _some(rng, among, counts):
    return rng.sample(list(among), min(rng.choice(counts), len(among)))


def _grouping(rng, field, schema):
    if field.is_category or rng.random() < 0.5:
        return field.name
    if not field.is_number:
        return f"{field.name}:{rng.choice(UNITS[field.type])}"
    low, high = schema.limits(field.name)
    return f"{field.name}:{rng.choice([1, 1e15, (high - low) / 100 or 1e-300, f'{low}/{high}'])}"


def _condition(rng, schema):
    """Many of these select no row."""
    return {field.name: _wanted(rng, field, schema) for field in _some(rng, schema.columns, [0, 0, 0, 1, 1, 3])}


def _wanted(rng, field, schema):
    if field.is_category:
        return rng.choice([None, field.categories[0], [*field.categories[:2]], [field.categories[-1], None]])
    low, high = (schema.spell(field.name, end) for end in schema.limits(field.name))
    return rng.choice([None, low, [low, high, None], {"minimum": low}, {"minimum": high}, {"maximum": low}])
