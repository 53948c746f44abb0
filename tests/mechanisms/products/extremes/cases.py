"""Orders at the edges of every limit, drawn from a seed."""

import random
from dataclasses import dataclass, field

from mechanisms.geo.frame import Box, polygon
from mechanisms.joint.schemas import joint_products
from mechanisms.products.shared.labels import has_classes
from mechanisms.schema.model import Schema
from tests.mechanisms.products.extremes.questions import draw_regression, draw_statistics
from tests.support.zone_measures import collection

KINDS = (
    "synthetic-table",
    "clusters",
    "decision-tree",
    "attribute-ranking",
    "statistics",
    "regression",
    "routines",
    "dp-where",
    "clusters of positions",
    "lbs-cache",
    "zone-counts",
)
DERIVED = {
    "synthetic-table": ("synthetic-table", "decision-tree", "attribute-ranking"),
    "synthetic-mobility": ("synthetic-mobility",),
}
_QUESTIONS = {"statistics": draw_statistics, "regression": draw_regression}
_VALUES = ["even", "even", "even", "lowest", "highest", "missing", "erased"]
_UNCLAMPED_VALUES = ["collinear", "collinear", "beyond", "tiny"]
_BOUNDS = {
    "integer": [(0, 1), (7, 7), (0, 100), (-(10**15), 10**15), (10**15 - 1, 10**15), (-3, -1), (0, 49)],
    "number": [
        (0, 1),
        (0, 0),
        (2.5, 2.5),
        (-1e15, 1e15),
        (0, 1e-300),
        (5e-324, 1e-323),
        (1e15 - 1, 1e15),
        (1, 1 + 1e-15),
    ],
    "date": [("2024-02-29", "2024-02-29"), ("0001-01-01", "9999-12-31"), ("2020-01-01", "2024-12-31")],
    "datetime": [
        ("2024-03-10T02:30:00", "2024-03-10T02:30:00"),
        ("0001-01-01T00:00:00", "9999-12-31T23:59:59"),
        ("2024-01-01T00:00:01", "2024-01-01T00:00:59"),
    ],
    "time": [("00:00:00", "23:59:59"), ("12:00:01", "12:00:01")],
    "yearmonth": [("2024-01", "2024-01"), ("0001-01", "9999-12")],
}
_FORMATS = {"date": "%d/%m/%Y", "datetime": "%A %d %B %Y %H:%M:%S", "time": "%H:%M:%S", "yearmonth": "%m/%Y"}
_CODES = {"integer": [-99, 999], "number": [-99.5, 9999], "date": ["9999-12-31"]}
_LONG = [f"{number} " + "x" * 898 for number in range(5)]
_CATEGORIES = [
    ["only"],
    ["other"],
    ["yes", "no"],
    ["a", "b", "other"],
    ["=1+1", "-x", 'say "no"', "a,b\nc,d", "NULL", "007", "7", "Total", "東京", " padded "],
    _LONG,
    ["short", "é" * 5_000],
    [f"class {number}" for number in range(50)],
    [f"kind {number}" for number in range(2_000)],
]
_NAMES = ["size", "other", "a.b", "=sum", "名前", 'quo"te', "x" * 150, "line", "c0"]
_BOXES = [
    (40.5, 41, -74.3, -73.7),
    (-90, 90, -180, 180),
    (51.5, 51.500001, 0, 0.000001),
    (0, 1e-300, 0, 1e-300),
    (-17, -16, 179.5, -179.5),
    (89.999, 90, -180, 180),
    (-90, 90, 10, 10.00001),
    (40, 42.2, -75, -72.8),
]
_PERIODS = [
    ("2024-03-04T00:00:00", "2024-03-17T23:59:59"),
    ("2024-03-10T02:30:00", "2024-03-10T02:30:00"),
    ("2011-12-29T00:00:00", "2011-12-31T23:59:59"),  # Samoa skipped the 30th
    ("0001-01-02T00:00:00", "9999-12-30T23:59:59"),
    ("9999-12-01T00:00:00", "9999-12-29T23:59:59"),
    ("1969-12-31T23:00:00", "1970-01-01T01:00:00"),
]
_ZONES = ["UTC", "America/New_York", "Pacific/Apia", "Asia/Kathmandu"]


@dataclass(frozen=True)
class Case:
    name: str
    product: str
    options: dict
    schema: dict
    people: int = 1_000
    rows_each: int = 1
    heavy_rows: int = 0
    """Of one more person."""
    values: str = "even"
    """Or `lowest`, `highest`, `missing`, `erased` for no rows at all, `collinear`, which also separates any classes,
    `beyond` for numbers of ±1e15 whatever their domain, or `tiny` for numbers near 1e-300."""
    found: bool = False
    """Whether listing must find the domains."""
    epsilon: str = "1"
    delta: float = 1e-9
    luck: float = 0
    """So many more deviations in every noisy count."""
    owners: int = 1
    derived: list[tuple[str, dict]] = field(default_factory=list)
    seed: int = 0


def draw_case(kind, seed, large=False):
    """Only a `large` case may ask for what takes long."""
    rng = random.Random(f"{kind} {seed}")
    is_table = kind in KINDS[:6]
    schema = _table(rng, large) if is_table else mobility_schema(*map(rng.choice, (_BOXES, _PERIODS, _ZONES)))
    product = "synthetic-mobility" if kind in ("routines", "dp-where") else kind.removesuffix(" of positions")
    parsed, has_person = Schema.parse(schema), "person" in schema["privacy"]
    options = _options(rng, product, parsed, large)
    if product == "synthetic-table":
        names = [column.name for column in parsed.columns]
        sets = [rng.sample(names, rng.randint(2, min(4, len(names)))) for _ in range(20 * (len(names) > 1))]
        options |= {"target": rng.choice([None, *names[:2]]), "marginals": rng.choice([None, sets[:1], sets])}
    if product == "synthetic-mobility":
        options |= {"method": kind, "commute_grid": rng.choice([0.01, 0.05])}
    return Case(
        name=f"{kind} {seed}",
        product=product,
        options=options,
        schema=schema,
        people=rng.choice([1, 2, 40, 2_000, 2_000]),
        rows_each=rng.choice([1, 3, 20]) if has_person else 1,
        heavy_rows=rng.choice([0, 0, 5_000, 100_000 if large and len(parsed.fields) < 20 else 300]) * has_person,
        values=rng.choice(_VALUES + _UNCLAMPED_VALUES * (product in _QUESTIONS)),
        found=rng.random() < 0.1,
        epsilon=rng.choice(["0.001", "0.001", "1", "1000", "1000"]),
        delta=rng.choice([0, 1e-30, 1e-9, 1e-2]),
        luck=rng.choice([0, 0, -8, 8]),
        owners=rng.choice([1, 1, 3]) if product in joint_products() else 1,
        derived=[(name, _options(rng, name, parsed, large)) for name in DERIVED.get(product, ())],
        seed=seed,
    )


def mobility_schema(box, period, zone):
    domains = {"time": ("datetime", *period), "latitude": ("number", *box[:2]), "longitude": ("number", *box[2:])}
    return {
        "fields": [{"name": "id", "type": "integer"}, *(between(name, *domain) for name, domain in domains.items())],
        "privacy": {"person": "id"},
        "mobility": {name: name for name in domains} | {"timezone": zone},
    }


def between(name, kind, low, high):
    return {"name": name, "type": kind, "constraints": {"minimum": low, "maximum": high}}


def _plain_table(columns):
    return {"fields": columns, "privacy": {"eachRowIsAPerson": True}}


def _categories(width, names):
    return [{"name": f"column {number}", "constraints": {"enum": names}} for number in range(width)]


_LABEL = {"label": "column 0"}
_ONE_DAY = mobility_schema(_BOXES[0], ("2024-03-04T00:00:00", "2024-03-04T23:59:59"), "America/New_York")
LONG_CATEGORIES = Case(
    "2.5 million rows of 900-character categories",
    "synthetic-table",
    {"rows": 2_500_000},
    _plain_table(_categories(1, _LONG)),
)
_NUMBERS = [between(f"column {number}", "number", 0, 1_000) for number in range(60)]
_TWELVE_QUANTILES = [f"p{rank}:column 0" for rank in range(4, 100, 8)]
_LONG_FILTER = {"column 5": [number / 7 for number in range(2_000)]}
LARGEST_QUESTIONS = [
    Case(
        "twelve quantiles in 10,000 groups, from two owners",
        "statistics",
        {
            "by": [f"column {number}:125" for number in range(1, 5)],
            "measures": _TWELVE_QUANTILES,
            "where": _LONG_FILTER,
        },
        _plain_table(_NUMBERS[:6]),
        epsilon="1000",
        owners=2,
    ),
    Case(
        "a logistic model of sixty terms, from three owners",
        "regression",
        _LABEL,
        _plain_table([between("column 0", "integer", 0, 1), *_NUMBERS[1:]]),
        values="collinear",
        epsilon="1000",
        owners=3,
    ),
]
"""Each must fit the limits that an owner sets on steps."""
_VISITS = {"fields": [{"name": "id", "type": "integer"}, *_NUMBERS[:3]], "privacy": {"person": "id"}}
_FAR_APART = _plain_table([between("y", "number", -1e15, 1e15), between("x", "number", 5e-324, 1e-323)])
TINY_DOMAINS = [
    Case("a huge label by a tiny feature", "regression", {"label": "y"}, _FAR_APART, owners=2),
    Case("a tiny number by itself", "statistics", {"by": "x", "measures": "mean:x,median:x"}, _FAR_APART, owners=2),
]
HEAVY_PERSON = [
    Case(f"{product} with 100,000 rows of one person", product, options, _VISITS, heavy_rows=100_000)
    for product, options in {
        "statistics": {"by": ["column 1"], "measures": ["rows", "people", "mean:column 0", "median:column 0"]},
        "regression": _LABEL,
    }.items()
]
HEAVY = [
    Case(
        "dp-where for 10,000 people and 30 days of five-minute GPS",
        "synthetic-mobility",
        {"method": "dp-where", "people": 10_000, "days": 30},
        _ONE_DAY,
        rows_each=288,
        epsilon="10",
    ),
    Case(
        "routines for 3,400 people and 30 days of five-minute GPS",
        "synthetic-mobility",
        {"people": 3_400, "days": 30},
        _ONE_DAY,
        rows_each=288,
        epsilon="10",
    ),
    Case(
        "100,000 rows of 30 columns of 900-character categories, and a tree and a ranking from them",
        "synthetic-table",
        {"rows": 100_000},
        _plain_table(_categories(30, _LONG)),
        derived=[("decision-tree", _LABEL), ("attribute-ranking", _LABEL)],
    ),
    Case(
        "500 columns of 100 categories at ε=1000, and more rows from them",
        "synthetic-table",
        {"rows": 1_000},
        _plain_table(_categories(500, [f"kind {number}" for number in range(100)])),
        people=20_000,
        epsilon="1000",
        derived=[("synthetic-table", {"rows": 1_000})],
    ),
    Case(
        "a tree of depth 10 and 50 classes on a million rows",
        "decision-tree",
        _LABEL | {"depth": 10},
        _plain_table(_categories(4, [f"kind {number}" for number in range(50)])),
        people=1_000_000,
        epsilon="1000",
    ),
]
"""Each takes up to some minutes."""


def _table(rng, large):
    width = rng.choice([1, 2, 2, 3, 3, 6, 6, 12] * 3 + [101, 499] * large)
    names = [*rng.sample(_NAMES, min(width, 3)), *(f"column {number}" for number in range(3, width))]
    fields = [_column(rng, name) for name in names]
    if rng.random() < 0.5:
        fields[-1] = between(names[-1], "integer", 0, rng.choice([1, 1, 49]))  # suits a label, and clusters
    if rng.random() < 0.4:
        return {"fields": fields, "privacy": {"eachRowIsAPerson": True}}
    privacy = {"person": "id", "maxRowsPerPerson": rng.choice([None, None, 1, 2, 100_000])}
    return {"fields": [{"name": "id", "type": rng.choice(["string", "integer"])}, *fields], "privacy": privacy}


def _column(rng, name):
    kind = rng.choice([*_BOUNDS, "number", "string", "string", "string", "boolean", "coded"])
    if kind == "boolean":
        return {"name": name, "type": kind}
    if kind == "coded":
        return {"name": name, "type": "integer", "constraints": {"enum": rng.choice([[1], [1, 2, 99]])}}
    if kind == "string":
        return {"name": name, "constraints": {"enum": rng.choice(_CATEGORIES), "required": rng.random() < 0.3}}
    column = between(name, kind, *rng.choice(_BOUNDS[kind]))
    column["constraints"]["required"] = rng.random() < 0.3
    if kind in _FORMATS and rng.random() < 0.3:
        column["format"] = _FORMATS[kind]
    if kind in _CODES and rng.random() < 0.3:
        column["codes"] = _CODES[kind]
    return column


def _polygons_around(box):
    """The world, a sliver at the box's corner, and zones that overlap and have awkward names."""
    world = polygon(-180, -90, 180, 90)
    half = polygon(box.west, box.south, (box.west + box.east) / 2 + 1e-6, min(box.north + 1e-6, 90))
    sliver = polygon(box.west, box.south, box.west + 1e-9, box.south + 1e-9)
    return [collection(world=world), collection(**{"=1+1": half, "(outside)": half, 'a,"b"': sliver, "東京": world})]


def _options(rng, product, schema, large):
    """Those that a derivation takes too."""
    if product in _QUESTIONS:
        return _QUESTIONS[product](rng, schema)
    label = rng.choice([column.name for column in schema.columns if has_classes(column)] or ["none"])
    match product:
        case "synthetic-table":
            return {"rows": rng.choice([1, 2, 513, 513, 5_000] * 6 + [None, 10_000_000] * large)}
        case "clusters":
            return {"k": rng.choice([1, 2, 5, 100])}
        case "decision-tree":
            depth = rng.choice([None, 1, 4, 10])
            return {"label": label, "depth": depth, "embedding": rng.choice([None, None, 1, depth or 10])}
        case "attribute-ranking":
            return {"label": label, "k": rng.choice([None, 1, max(len(schema.columns) - 1, 1)])}
        case "zone-counts":
            hours = rng.choice(["0-24", "22-6", list(range(24)), ["7:01-7:02"]])
            return {"zones": rng.choice([None, None, 0, 2, 15, *_polygons_around(Box.of(schema))]), "hours": hours}
        case "lbs-cache":
            return {"k": rng.choice([1, 1, 4, 1_000, 1_000_000])}
    sizes = [(1, 1), (1, 366), (2, None), (300, 2), (None, 1)] * 6 + [(1_000_000, 1), (None, None)] * large
    return dict(zip(("people", "days"), rng.choice(sizes), strict=True))
