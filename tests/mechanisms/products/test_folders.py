"""A product stays in its own folders, and its comparison with the raw data is for the provider's own report."""

import ast
import re

import pytest

from mechanisms.products.registry import PRODUCTS
from tests.support.machine import CHECKOUT

_COMPARING = re.compile(r"^fidelity\.|\.compare_with_raw$")
MAY_NAME = {
    "mechanisms/products/registry.py": set(PRODUCTS),
    "marketplace/demo/tour.py": {"synthetic-table"},
    "marketplace/demo/history.py": set(PRODUCTS),  # it buys one of each
    "marketplace/api/serializers/orders.py": {"synthetic-table", "clusters"},  # the API document's examples
    # What is derived from a synthetic table reads its files.
    "mechanisms/products/decision_tree/": {"synthetic-table"},
    "mechanisms/products/attribute_ranking/": {"synthetic-table"},
    "mechanisms/products/lbs_cache/demand.py": {"synthetic-mobility"},  # it measures the same map
    "marketplace/portal/products/synthetic_table/page.py": {"statistics", "regression"},  # it leads to their forms
    # Each of these is for one product alone.
    "marketplace/cli/bought.py": {"decision-tree", "attribute-ranking"},
    "marketplace/gateway/": {"lbs-cache"},
    "marketplace/api/serializers/gateways.py": {"lbs-cache"},
    "mechanisms/lbs/": {"lbs-cache"},
}


@pytest.fixture(scope="module")
def source():
    paths = [
        path for top in ("mechanisms", "marketplace", "workers", "templates") for path in (CHECKOUT / top).rglob("*")
    ]
    return {
        path.relative_to(CHECKOUT).as_posix(): path.read_text()
        for path in paths
        if path.suffix in (".py", ".html", ".js") and not {"migrations", "vendor"} & set(path.parts)
    }


def strays(source):
    """Where a product's name is quoted, or its folder is imported, outside its own folders."""
    found = set()
    for name in PRODUCTS:
        folder = name.replace("-", "_")
        naming = re.compile(rf"""["'`]{name}["'`]|products[./]{folder}\b""")
        allowed = [f"mechanisms/products/{folder}/", f"marketplace/portal/products/{folder}/"]
        allowed += [place for place, names in MAY_NAME.items() if name in names]
        found |= {path for path, text in source.items() if not path.startswith(tuple(allowed)) and naming.search(text)}
    return found


def comparers(source):
    """Modules that read a product's comparison, or use a `fidelity` module for more than to declare one."""
    found = set()
    for path, text in source.items():
        if path.endswith("/product.py") or (path.endswith(".py") and "compare_with_raw" in text):
            nodes = list(ast.walk(ast.parse(text)))
            declared = [
                node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == "compare_with_raw"
            ]
            for node in nodes:
                is_read = isinstance(node, ast.Attribute) and _COMPARING.search(ast.unparse(node))
                is_taken = isinstance(node, ast.ImportFrom) and re.fullmatch(r".*products\..*\.fidelity", node.module)
                if is_taken or (is_read and node not in declared):
                    found.add(path)
    return found


def test_a_product_is_named_only_in_its_own_folders(source):
    assert strays(source) == set()


@pytest.mark.parametrize("line", ['if name == "clusters":', "from mechanisms.products.lbs_cache import demand"])
def test_a_name_outside_them_is_found(line):
    assert strays({"marketplace/orders/quotes.py": line}) == {"marketplace/orders/quotes.py"}


def test_only_the_providers_own_report_reaches_a_comparison(source):
    """An import contract keeps this module for that report, and each `fidelity` module for its own `product.py`."""
    assert comparers(source) == {"mechanisms/products/comparisons.py"}


@pytest.mark.parametrize(
    "line",
    [
        "CLUSTERS.compare_with_raw(mapper, out)",
        "fidelity.compare(mapper, out)",
        "from mechanisms.products.clusters.fidelity import compare",
    ],
)
def test_a_product_that_ran_its_own_comparison_is_found(source, line):
    path = "mechanisms/products/clusters/product.py"
    assert comparers({path: source[path] + line}) == {path}
