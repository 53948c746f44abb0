"""Fits two tables: one of people, which a person moves by one, and one of rows given their person."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.contributions import Contributions, range_ends
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.made_columns import End, Gap, Made, Size
from mechanisms.privacy.marginals import Axis
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.views import View, through
from mechanisms.products.synthetic_table.cells import Coarsening
from mechanisms.products.synthetic_table.columns import Counted, count_columns, row_count
from mechanisms.products.synthetic_table.draft import TableDraft
from mechanisms.products.synthetic_table.histories import successions
from mechanisms.products.synthetic_table.histories.calibrating import calibrate
from mechanisms.products.synthetic_table.histories.drawing import SIZE, timed_names
from mechanisms.products.synthetic_table.histories.given import with_given
from mechanisms.products.synthetic_table.histories.levels import choose_levels
from mechanisms.products.synthetic_table.histories.nevers import Never, measure_nevers
from mechanisms.products.synthetic_table.histories.roles import find_roles
from mechanisms.products.synthetic_table.histories.successions import Changes, Classes
from mechanisms.products.synthetic_table.model import History
from mechanisms.products.synthetic_table.pairs import quantiles
from mechanisms.products.synthetic_table.relations import Given
from mechanisms.products.synthetic_table.tables import Fitted, Table, Wanted
from mechanisms.schema.rules import Ordered, Rule, declared_rules

_ONE_EACH = Contributions(Bound(1), np.ones(1))
_TRAIT_WORTH = 0.6  # a person's column beside a row's, in sharing out the budget; it needs less for the same error
_GIVEN_WORTH = 3  # the same for all that a row's columns have with their person's and with the time
_TABLE_WORTH = 0.4  # the same for a column's table of successions
_CHANGES_SHARE = 0.05  # of what is left for relations: more sees weaker ties between successive rows
_LEVEL_WORTH = 0.3  # the same for counting a level, whose shape is a plain bell
_MOST_MADE = 6  # levels or steps to plan for
_FEWEST_TABLES, _COLUMNS_A_TABLE = 6, 4  # the other columns only stay near their last value, or do not
_SLOW, _MOST_STEPS_TAKEN = 0.85, 30  # a kinship; less, or more steps, count the steps of columns that cannot use them
_WANDERING = 0.2  # of a column's variance, which a history's steps may add to it
_MOST_OF_A_STAGE = 0.5  # of what is left of it, for a step whose share is reckoned with the last stage too
_IN_A_SIZE = 8  # deviations of noise that a class of people by their number of rows holds at least


@dataclass(frozen=True)
class HistoryDraft:
    people: TableDraft
    rows: TableDraft
    before_people: Table
    """The table of rows, without the columns that they are drawn for."""
    order: str | None
    view: View
    changes: Mapping[str, Changes]
    tables: Mapping[str, Classes]
    nevers: Sequence[Never]

    def buy(self, budget: Budget, wanted: Wanted) -> None:
        """Shared out as the plan was, among the tables that can serve the wishes."""
        wishes = {self.people: wanted, self.rows: _among_rows(wanted, self.people.names)}
        drafts = [draft for draft, each in wishes.items() if draft.serves(each)] or list(wishes)
        for draft, part in zip(drafts, budget.split(*(draft.whole.units + 1 for draft in drafts)), strict=True):
            draft.buy(part, wishes[draft])

    def finish(self, rng: np.random.Generator) -> Fitted:
        people, bound = self.people.finish(rng), self.before_people.people.bound.rows
        history = History(self.order, self.view, people.model, bound)
        table, given, frames = with_given(self.before_people, history, people, rng)
        self.rows.give(table, given)
        fitted = self.rows.finish(rng)
        model = replace(fitted.model, history=history)
        model = calibrate(model, frames, bound, self.changes, self.tables, self.nevers, rng)
        return replace(fitted, model=model, people=people)


def draft_histories(
    curator: Measurer,
    people: Contributions,
    budget: Budget,
    coming: Budget,
    wanted: Wanted,
    rng: np.random.Generator,
    earlier: HistoryDraft | None,
) -> HistoryDraft:
    schema, heads = curator.schema, float(people.by_size.sum())
    order, traits, rows = _count_columns(curator, people, budget, coming)
    fixed = tuple(field.name for field in schema.columns if field.name in traits)
    rows = rows.with_pairs(budget.share(len(rows.counted) / (len(rows.counted) + len(traits) + 1)), order)
    rows = rows.with_cycles(budget.share(1 / 2), [order] if order else [])
    drawn = [name for name in rows.counted if name not in timed_names(rows.made, order)]
    shares = _shares(len(traits) + min(len(drawn), 2), len(drawn))
    widths = len(drawn) + min(len(drawn), _MOST_MADE), len(fixed) + 1
    rows = rows.planned(rows.left.share(shares[1]), *widths)

    followers = {made.name for made in rows.made}
    varying = {name: rows.coarse[name] for name in drawn if name not in followers and len(rows.coarse[name].shares) > 1}
    ties = successions.tie_axis(order, rows.counted)
    for_changes = rows.left.share(_CHANGES_SHARE).at_most(curator.left.share(_MOST_OF_A_STAGE))
    changes = successions.measure_changes(curator, people, varying, order, ties, for_changes)
    closest = sorted(changes, key=lambda name: -round(abs(changes[name].kinship), 9))
    rows = _with_steps(rows, {name: changes[name] for name in closest}, order, budget)
    stepped = {made.column for made in rows.made if isinstance(made, Gap)}
    levels = choose_levels(people, varying, {name: changes[name] for name in closest if name not in stepped})
    for_levels = budget.share(_LEVEL_WORTH * len(levels) / (len(traits) + len(levels) + len(rows.counted) + 1))
    for_levels = for_levels.at_most(rows.left.share(_LEVEL_WORTH)).at_most(curator.left.share(_MOST_OF_A_STAGE))
    traits |= count_columns(through(curator, View(levels, (), of_people=True)), _ONE_EACH, heads, for_levels)

    nevers = measure_nevers(curator, people, varying, changes, order, budget)
    view = View((Size(), *_ends(order), *levels), fixed, of_people=True)
    tabled = {name: varying[name] for name in closest[: max(_FEWEST_TABLES, len(closest) // _COLUMNS_A_TABLE)]}
    for_people, _, for_tables = rows.left.split(*_shares(len(traits), len(drawn), len(tabled)))
    for_tables = for_tables.at_most(curator.left.share(_MOST_OF_A_STAGE))
    # Apart, since what is asked next must not hang on how many draws a float fit takes.
    own, trials = rng.spawn(2)
    of_people = _draft_people(rows, view, traits, order, for_people, own, earlier.people if earlier else None)
    for_rows = rows.left - for_tables - of_people.whole
    for_now = (curator.left - for_tables).split(of_people.whole.units + 1, for_rows.units + 1)[0]
    of_people.begin(for_now, wanted)
    rows = rows.planned(for_rows, *widths)
    pairs, ties_of = rows.rows - heads, {name: ties for name in tabled if changes[name].of_visit}
    tables = successions.measure_tables(curator, people, tabled, order, ties_of, pairs, for_tables)

    rough = of_people.rough()
    table, given, _ = with_given(rows, History(order, view, rough.model, people.bound.rows), rough, trials)
    of_rows = TableDraft(table, for_rows, given, rng, earlier.rows if earlier else None)
    of_rows.begin(curator.left, _among_rows(wanted, fixed))
    return HistoryDraft(of_people, of_rows, rows, order, view, changes, tables, nevers)


def _among_rows(wanted: Wanted, of_people: Collection[str]) -> Wanted:
    return Wanted(wanted.target, [each for each in wanted.sets if not set(each) <= set(of_people)])


def _count_columns(
    curator: Measurer, people: Contributions, budget: Budget, coming: Budget
) -> tuple[str | None, dict[str, Counted], Table]:
    """The order, the columns that a person has one value in, and the table of the others."""
    schema, roles = curator.schema, find_roles(curator, people, budget)
    names = tuple(field.name for field in schema.columns if field.name not in roles.fixed)
    ends, gap = _ends(roles.order), (Gap(roles.order, roles.order),) if roles.order else ()
    for_traits, for_rows = budget.split(_TRAIT_WORTH * (len(roles.fixed) + len(ends)), len(names) + len(gap))
    of_people = through(curator, View(ends, roles.fixed, of_people=True))
    traits = count_columns(of_people, _ONE_EACH, people.by_size.sum(), for_traits.at_most(curator.left + coming))
    of_rows = through(curator, View(gap, names))
    counted = count_columns(of_rows, people, people.kept, for_rows.at_most(curator.left + coming))
    rows = row_count(counted.values()) if counted else people.kept
    counted |= {n: traits.pop(n) for n in roles.fixed if not roles.is_fixed(n, traits[n].shares, people.by_size)}
    return roles.order, traits, Table(curator, people, rows, counted, declared_rules(schema), coming, gap)


def _ends(order: str | None) -> tuple[Made, ...]:
    return (End(order, last=False), End(order, last=True)) if order else ()


def _shares(traits: int, drawn: int, tables: int | None = None) -> np.ndarray:
    """Of the budget for relations: the people's, the rows', and that of the tables of successions."""
    tables = min(drawn, _FEWEST_TABLES) if tables is None else tables
    worths = np.array([_TRAIT_WORTH * traits, drawn + _GIVEN_WORTH * bool(drawn), _TABLE_WORTH * tables]) + 1e-3
    return np.asarray(worths / worths.sum())


def _with_steps(rows: Table, changes: Mapping[str, Changes], order: str | None, budget: Budget) -> Table:
    """A number that moves by little, such as an age, goes on from the row before, unless it would wander off."""
    sizes = np.arange(len(rows.people.by_size))
    steps_taken = np.average(sizes / 2, weights=rows.people.by_size * (sizes + 1))  # before a typical row
    slow = [n for n, each in changes.items() if rows.counted[n].search and each.kinship > _SLOW > each.same_value]
    if not (order and slow and steps_taken < _MOST_STEPS_TAKEN):
        return rows
    steps = [Gap(name, order) for name in slow[:_MOST_MADE]]
    for_steps = budget.share(len(steps) / (len(rows.counted) + 2 * len(steps)))
    counted = rows.count_made(steps, for_steps)
    spreads = {name: float(quantiles(each).var()) for name, each in {**rows.counted, **counted}.items() if each.search}
    steps = [step for step in steps if steps_taken * spreads[step.name] < _WANDERING * spreads[step.column]]
    counted = {**rows.counted, **{step.name: counted[step.name] for step in steps}}
    return replace(rows, counted=counted, made=(*rows.made, *steps))


def _draft_people(
    rows: Table,
    view: View,
    traits: Mapping[str, Counted],
    order: str | None,
    budget: Budget,
    rng: np.random.Generator,
    earlier: TableDraft | None,
) -> TableDraft:
    curator, schema = through(rows.curator, view), rows.curator.schema
    after, heads = rows.left - budget, row_count(traits.values()) if traits else float(rows.people.by_size.sum())
    own = tuple(rule for rule in rows.declared if set(rule.columns) <= set(traits))
    rules = _for_ends(rows.declared, traits, order)
    table = Table(curator, _ONE_EACH, heads, traits, own, rows.coming, rules=rules, stored=rows.rows, of_view=view.made)
    table = table.with_pairs(budget, End(order, last=False).name if order else None).with_cycles(budget, traits)
    budget = table.left - after
    table = table.planned(budget, len(table.counted) + 1)
    noise = Bound(1).noise(schema, budget.share(1 / (table.marginals + 1)))
    table = replace(table, coarse={**table.coarse, SIZE: _sizes(rows.people, range_ends(schema), heads, noise)})
    return TableDraft(table, budget, Given(), rng, earlier)


def _for_ends(declared: Sequence[Rule], traits: Mapping[str, Counted], order: str | None) -> tuple[Rule, ...]:
    """A history runs forward, and lies wholly on its side of a fixed column that it is declared to keep to."""
    if not order:
        return ()
    ends = [end.name for end in _ends(order)]
    orders = [rule for rule in declared if isinstance(rule, Ordered) and set(rule.columns) - set(traits) == {order}]
    return Ordered(ends[0], ends[1]), *(
        replace(rule, first=end) if rule.first == order else replace(rule, second=end)
        for rule in orders
        for end in ends
    )


def _sizes(people: Contributions, ends: np.ndarray, heads: float, noise: Noise) -> Coarsening:
    """From the histogram that the bound was taken from, which also allows for people too few to see."""
    by_size = people.shares_by_size()
    starts = np.r_[0, ends[ends < len(by_size)]]
    shares, least = np.add.reduceat(by_size, starts), _IN_A_SIZE * noise.deviation / heads
    merged, held = [0], shares[0]
    for at in range(1, len(shares)):
        is_full = round(min(held, shares[at:].sum()) - least, 9) >= 0
        merged.append(merged[-1] + is_full)
        held = shares[at] + held * (not is_full)
    counts = np.bincount(merged, shares) * heads
    axis = Axis(SIZE, tuple((starts[1:] + 1.0).tolist()), (*map(int, merged), 0))
    return Coarsening(axis, np.r_[shares, 0], counts, np.full(len(counts), noise.variance))
