"""Which data sets can be joined, and for which products."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from mechanisms.errors import InputError
from mechanisms.privacy.budget import Terms
from mechanisms.products.registry import PRODUCTS
from mechanisms.releases.contract import Product
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema
from mechanisms.schema.rules import declared_rules
from mechanisms.schema.statements import History

MAX_DATASETS = 16


def joint_products() -> list[str]:
    return [name for name, product in PRODUCTS.items() if product.joint_fit]


def join_key(schema: Schema, terms: Terms) -> str:
    """Equal exactly when data sets can be joined. Titles, spellings and the order of columns do not count."""
    return hashlib.sha256(json.dumps(_facts(schema, terms), sort_keys=True).encode()).hexdigest()


def check_joinable(product: Product[Any, Any], datasets: Sequence[tuple[str, Schema, Terms]]) -> None:
    """Each data set comes as its title, its public schema and its ledger's terms."""
    if not product.joint_fit:
        raise InputError(
            f"{product.name} cannot be made from several data sets. Choose one of {', '.join(joint_products())}.",
            "product",
        )
    if not 2 <= len(datasets) <= MAX_DATASETS:
        raise InputError(f"A joint release needs 2 to {MAX_DATASETS} data sets.", "datasets")
    (first, ours), *others = ((title, _facts(schema, terms)) for title, schema, terms in datasets)
    for other, theirs in others:
        for thing in ours | theirs:
            if ours.get(thing) != theirs.get(thing):
                raise InputError(
                    f'"{first}" and "{other}" cannot be joined: {thing} is {_contrast(ours, theirs, thing)}. '
                    "Choose data sets with the same declared domains and currency.",
                    "datasets",
                )


def joint_schema(schemas: Sequence[Schema]) -> Schema:
    """The first one, with only the rules and history that all declare: no provider speaks for another's rows."""
    first, *others = schemas
    theirs = [set(declared_rules(other)) for other in others]
    pairs = zip(first.rules, declared_rules(first), strict=True)
    rules = tuple(stated for stated, rule in pairs if all(rule in each for each in theirs))
    orders = {schema.history.order for schema in schemas}
    fixed = {None if schema.history.fixed is None else frozenset(schema.history.fixed) for schema in schemas}
    history = History(
        order=first.history.order if len(orders) == 1 else None, fixed=first.history.fixed if len(fixed) == 1 else None
    )
    return first.model_copy(update={"rules": rules, "history": history})


def _contrast(ours: dict[str, str], theirs: dict[str, str], thing: str) -> str:
    one, other = (facts.get(thing, "absent") for facts in (ours, theirs))
    return f"{one} in the first and {other} in the second" if len(one + other) < 300 else "not the same in both"


def _facts(schema: Schema, terms: Terms) -> dict[str, str]:
    """All that decides what a query's cells mean, and how much noise they get."""
    facts = {"the kind of data": schema.kind, "the currency": "ρ (δ above 0)" if terms.delta else "ε (δ=0)"}
    if roles := schema.mobility:
        if roles.ends:
            facts["the kind of data"] = "one trip a row"
            facts["where a trip ends"] = ", ".join(f'"{name}"' for name in roles.ends.values())
        facts["the time zone"] = roles.timezone
        facts |= {f"the {role} column": f'"{getattr(roles, role)}"' for role in ("time", "latitude", "longitude")}
    else:
        facts["a person"] = f"up to {schema.max_rows} rows with one id" if schema.person else "one row"
    return facts | {f'column "{field.name}"': _domain(schema, field) for field in schema.columns}


def _domain(schema: Schema, field: Field) -> str:
    kind = f"{'required ' * field.constraints.required}{field.type}"
    if not field.is_declared:
        return f"{kind} with no domain"
    if field.is_category:
        groups = f" and the groups {json.dumps(field.prefix_groups, ensure_ascii=False)}" if field.prefix_groups else ""
        return f"{kind} with the categories {json.dumps(field.categories, ensure_ascii=False)}{groups}"
    low, high = (_spelled(schema, field, limit) for limit in schema.limits(field.name))
    codes = "".join(f", and the code {_spelled(schema, field, code)}" for code in schema.codes(field.name))
    return f"{kind} from {low} to {high}{codes}"


def _spelled(schema: Schema, field: Field, limit: float) -> object:
    try:
        return schema.spell(field.name, limit + 0.0)
    except OverflowError:  # a zone can push the calendar's first or last day past its ends in UTC
        return f"{limit:.0f} seconds from 1970"
