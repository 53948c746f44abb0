"""Options for tests that go through every product, on the example table."""

from mechanisms.products.registry import PRODUCTS

EVERY_MEASURE = ["rows", "people", "sum:spend", "mean:spend", "median:age", "p90:spend"]
STATISTICS = {"by": ["plan", "day:quarter"], "measures": EVERY_MEASURE, "where": {"age": {"minimum": 25}}}
LINEAR = {"label": "spend", "features": ["plan", "age"], "where": {"day": {"minimum": "2024-02"}}}
LOGISTIC = {"label": "plan", "features": ["age", "spend"], "where": {"plan": ["plus", "pro"]}}


def options_for(name):
    """Those that the product needs, or that make it ask every kind of question."""
    label = {"label": "plan"} if "label" in PRODUCTS[name].options.model_fields else {}
    return {"statistics": STATISTICS, "regression": LINEAR}.get(name, label)


TABLE_ORDERS = {name: (name, options_for(name)) for name, product in PRODUCTS.items() if "table" in product.takes}
TABLE_ORDERS["logistic regression"] = ("regression", LOGISTIC)
