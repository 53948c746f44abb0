"""Whether `rules` and `history` fit the columns and each other. A `ValueError` says what does not."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from mechanisms.errors import InputError
from mechanisms.schema.conditions import parse_condition, some_of
from mechanisms.schema.domains import Domains
from mechanisms.schema.fields import MAX_CATEGORIES, Field
from mechanisms.schema.obeying.contradictions import Contradiction, find_contradiction
from mechanisms.schema.obeying.search import Effort, TooIntricateError
from mechanisms.schema.obeying.tangles import Tangle, tangled
from mechanisms.schema.rules import Ordered, Rule, parse_rule, with_named_categories
from mechanisms.schema.statements import History, StatedRule
from mechanisms.wording import listed, quoted

MAX_ENTRIES = 1_000
MAX_VALUES = 20_000


def check_history(schema: Domains) -> None:
    order, fixed = schema.history.order, schema.history.fixed or ()
    if schema.history == History():
        return
    if schema.mobility:
        raise ValueError("history is for tables, and location records are ordered by their time. Remove it")
    if not schema.person:
        raise ValueError("history needs the person column. Name it in privacy.person, or remove history")
    names = [field.name for field in schema.columns]
    for key, name in [*[("order", order)] * (order is not None), *(("fixed", name) for name in fixed)]:
        if name not in names:
            what = "the person column" if name == schema.person else "not among the fields"
            raise ValueError(f"history.{key} names {quoted(str(name))}, which is {what}. Choose from {some_of(names)}")
    if twice := [name for name, uses in Counter(fixed).items() if uses > 1]:
        raise ValueError(f"history.fixed names {listed(twice)} twice")
    if order in fixed:
        raise ValueError(f"Column {quoted(str(order))} cannot both order a person's rows and be fixed. Choose one")
    if order is not None and not _has_an_order(schema[order]):
        raise ValueError(
            f"Column {quoted(order)} cannot order a person's rows, since its categories have no order. "
            "Choose a number or a time, or declare its categories in order, with categoriesOrdered"
        )


def check_rules(schema: Domains) -> None:
    if not schema.rules:
        return
    if schema.mobility:
        raise ValueError("rules are for tables, and no release of location records could keep them. Remove them")
    _check_size(schema)
    named = with_named_categories(schema)
    rules = tuple(_parsed(number, stated, named) for number, stated in enumerate(schema.rules, 1))
    used = {name for rule in rules for name in rule.columns}
    fields = tuple(field for field in named.fields if field.name in used)
    if cause := _why_impossible(fields, rules, schema.privacy.narrowed):
        raise ValueError(cause)


def _has_an_order(field: Field) -> bool:
    is_ranked = field.categories_ordered and field.constraints.enum is not None
    return not field.is_category or is_ranked or field.category_numbers is not None


def _check_size(schema: Domains) -> None:
    entries = [wanted for stated in schema.rules for condition in stated.conditions for wanted in condition.values()]
    values = sum(len(wanted) if isinstance(wanted, list) else 1 for wanted in entries)
    if len(entries) > MAX_ENTRIES or values > MAX_VALUES:
        raise ValueError(
            f"The rules' conditions have {len(entries):,} entries with {values:,} values, and may have "
            f"{MAX_ENTRIES:,} with {MAX_VALUES:,}. Merge rules, or use ranges"
        )
    named = with_named_categories(schema)
    if crowded := [field.name for field in named.fields if len(field.constraints.enum or ()) > MAX_CATEGORIES]:
        raise ValueError(f"The rules name more than {MAX_CATEGORIES:,} categories of {listed(crowded)}. Name fewer")


def _parsed(number: int, stated: StatedRule, schema: Domains) -> Rule:
    try:
        rule = parse_rule(stated, schema)
        # Once listed or narrowed, a schema may have bounds that a rule lies outside.
        if schema.privacy.declared is None and not schema.privacy.narrowed:
            for condition in stated.conditions:
                for clause in parse_condition(condition, schema):
                    if not clause.spans and schema[clause.column].constraints.required:
                        raise InputError(f"{quoted(clause.column)} is required, so it is never missing.")
    except InputError as error:
        raise ValueError(f"Rule {number}: {error}") from None
    return rule


@lru_cache(maxsize=256)  # a stored schema is checked each time that it is read
def _why_impossible(fields: tuple[Field, ...], rules: tuple[Rule, ...], any_row_will_do: bool) -> str:
    domains = Domains.model_construct(fields=fields)
    for indices in tangled(rules):
        tangle = Tangle.of(domains, [rules[at] for at in indices])
        try:
            if (found := find_contradiction(tangle, Effort())) and not (any_row_will_do and found.case):
                return _in_words(found, tangle, indices)
        except TooIntricateError:
            which = f"{_numbered(indices)}, on {listed(list(tangle.columns))},"
            return f"The {which} are too intricate to tell whether a row can obey them all. Remove some"
    return ""


def _in_words(found: Contradiction, tangle: Tangle, indices: Sequence[int]) -> str:
    case, causes = (_numbered([indices[at] for at in part]) for part in (found.case, found.causes))
    rules = [tangle.rules[at] for at in sorted({*found.case, *found.causes})]
    columns = listed(list(dict.fromkeys(name for rule in rules for name in rule.columns)))
    way_out = "Change the rule or the domains" if len(rules) == 1 else "Change or remove one of them"
    if not found.case:
        return f"No row can obey {causes}, on {columns}. {way_out}"
    if isinstance(first := tangle.rules[found.case[0]], Ordered):
        if len(rules) == 1:
            lies = f"every {quoted(first.first)} lies above every {quoted(first.second)}"
            return f"No row with both values can obey {causes}, since by their bounds {lies}. {way_out}"
        return f"No row with both values of {case} can obey {causes}, on {columns}. {way_out}"
    if len(rules) == 1:
        return f'The "if" of {case}, on {columns}, can hold, but then its "then" never can. {way_out}'
    return f'A row can meet the "if" of {case}, but then cannot obey {causes}, on {columns}. {way_out}'


def _numbered(indices: Sequence[int]) -> str:
    numbers = [str(at + 1) for at in indices]
    return f"rules {', '.join(numbers[:-1])} and {numbers[-1]}" if len(numbers) > 1 else f"rule {''.join(numbers)}"
