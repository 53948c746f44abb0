"""Queries that are turned into SQL once, since the ORM takes ten times as long to write one as SQLite to run it.

Only the statement is kept, and never a row. A prepared function is an ordinary one that gives a queryset. It is called
once for each shape of its arguments, with a placeholder for each that is annotated as an id, a text, a number, a time
or a sequence of those. So it must not look inside these, or read the clock. Any other argument, and None, is passed as
it is, and has a statement of its own.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import cache, cached_property, lru_cache
from importlib import import_module
from typing import Any, Generic, ParamSpec, TypeVar, get_args, get_origin, get_type_hints
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections, models, transaction
from django.db.models import Count, Expression, Model, QuerySet
from django.db.models.query import ModelIterable, get_related_populators
from django.db.models.sql import Query, UpdateQuery

_P = ParamSpec("_P")
_Row = TypeVar("_Row")
_Model = TypeVar("_Model", bound=Model)
_Field = models.Field

Change = tuple[QuerySet[Any], dict[str, Any]]
"""The rows to update, and their new values."""

_FIELDS: dict[object, _Field] = {
    UUID: models.UUIDField(),
    str: models.TextField(),
    int: models.BigIntegerField(),
    Decimal: models.DecimalField(),
    datetime: models.DateTimeField(),
}
_STATEMENTS_KEPT = 512  # each page of a list is one, and takes about 50 kB


class _Placeholder(Expression):
    def __init__(self, place: int, output_field: _Field) -> None:
        super().__init__(output_field)
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


@dataclass(frozen=True)
class _Parameter:
    """What a statement knows of an argument."""

    field: _Field
    length: int | None


class _Statement:
    def __init__(self, query: Query) -> None:
        self._compiler: Any = query.get_compiler(DEFAULT_DB_ALIAS)
        self._locks = query.select_for_update and self._compiler.connection.features.has_select_for_update
        try:
            self._sql, self._given = self._compiler.as_sql()
        except EmptyResultSet:
            self._sql = None

    def change(self, values: Sequence[object]) -> int:
        return self._run(values, lambda cursor: cursor.rowcount) if self._sql else 0

    def read(self, values: Sequence[object]) -> list[Any]:
        rows = self._run(values, lambda cursor: cursor.fetchall()) if self._sql else []
        return [*self._compiler.apply_converters(rows, self._converters)] if rows else []

    def instance(self, row: list[Any]) -> Any:
        model, names, populators = self._layout
        made = model.from_db(DEFAULT_DB_ALIAS, names, row[: len(names)])
        for populator in populators:
            populator.populate(row, made)
        for name, place in self._compiler.annotation_col_map.items():
            setattr(made, name, row[place])
        return made

    def _run(self, values: Sequence[object], result: Callable[[Any], _Row]) -> _Row:
        connection = connections[DEFAULT_DB_ALIAS]
        if self._locks and connection.get_autocommit():
            raise transaction.TransactionManagementError("A row can be locked only in a transaction.")
        parameters = [
            each.output_field.get_db_prep_value(values[each.place], connection) if type(each) is _Placeholder else each
            for each in self._given
        ]
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                _plan_once(cursor)
            cursor.execute(self._sql, parameters)
            return result(cursor)

    @cached_property
    def _converters(self) -> Any:
        return self._compiler.get_converters([column for column, *_ in self._compiler.select])

    @cached_property
    def _layout(self) -> tuple[type[Model], list[str], list[Any]]:
        info, select = self._compiler.klass_info, self._compiler.select
        names = [select[place][0].target.attname for place in info["select_fields"]]
        populators = get_related_populators(info, select, DEFAULT_DB_ALIAS)  # type: ignore[call-arg]
        return info["model"], names, populators


def _plan_once(cursor: Any) -> None:
    """Django's own cursor writes the values into the text, so that PostgreSQL must plan each query afresh."""
    cursor.cursor.close()
    cursor.cursor = import_module("django.db.backends.postgresql.base").ServerBindingCursor(cursor.db.connection)


class _Call:
    """A function with its arguments, parted into their shape and their values."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.function, self.arguments, self.values = function, arguments, list[object]()
        shape: list[Hashable] = []
        for (field, is_sequence), given in zip(_parameters_of(function), arguments, strict=True):
            if field is None or given is None:
                shape.append(given)
            else:
                shape.append(_Parameter(field, len(given) if is_sequence else None))
                self.values += given if is_sequence else [given]
        self.shape = tuple(shape)


class Rows(_Call, Generic[_Row]):
    """Each use reads the database again. With `values_list`, each row is a list."""

    @property
    def queryset(self) -> QuerySet[Any, _Row]:
        """The same rows, to narrow further."""
        return self.function(*self.arguments)

    def __iter__(self) -> Iterator[_Row]:
        return iter(self[:])

    def __getitem__(self, part: slice) -> list[_Row]:
        statement, has_instances = _selection(self.function, self.shape, part.start, part.stop)
        rows = statement.read(self.values)
        return [statement.instance(row) for row in rows] if has_instances else rows

    def first(self) -> _Row | None:
        return next(iter(self[:1]), None)

    def get(self) -> _Row:
        """Of a query by a unique key."""
        if rows := self[:1]:
            return rows[0]
        raise self.queryset.model.DoesNotExist

    def exists(self) -> bool:
        return bool(_existence(self.function, self.shape).read(self.values))

    def count(self) -> int:
        rows = _counting(self.function, self.shape).read(self.values)
        return rows[0][0] if rows else 0


def prepared(function: Callable[_P, QuerySet[Any, _Row]]) -> Callable[_P, Rows[_Row]]:
    """Its arguments are given by position."""
    return lambda *arguments: Rows(function, arguments)  # type: ignore[return-value]


def prepared_update(function: Callable[_P, Change]) -> Callable[_P, int]:
    """Calling it updates the rows, and gives their number."""

    def update(*arguments: Any) -> int:
        call = _Call(function, arguments)
        with transaction.mark_for_rollback_on_error():
            return _update(function, call.shape).change(call.values)

    return update  # type: ignore[return-value]


def fetch(model: type[_Model], pk: UUID, *related: str) -> _Model:
    return _by_key(model, pk, related).get()


def lock_row(model: type[Model], pk: UUID) -> None:
    """Keep others from changing it until the commit."""
    _locked(model, pk).get()


@prepared
def _by_key(model: type[Model], pk: UUID, related: tuple[Any, ...]) -> QuerySet[Any]:
    row = model._default_manager.filter(pk=pk).order_by()
    return row.select_related(*related) if related else row


@prepared
def _locked(model: type[Model], pk: UUID) -> QuerySet[Any, Any]:
    return model._default_manager.select_for_update(no_key=True).filter(pk=pk).order_by().values_list("pk")


@cache
def _parameters_of(function: Callable[..., Any]) -> list[tuple[_Field | None, bool]]:
    found = []
    for hint in (hint for name, hint in get_type_hints(function).items() if name != "return"):
        field = next((_FIELDS[each] for each in (hint, *get_args(hint)) if each in _FIELDS), None)
        found.append((field, get_origin(hint) is Sequence))
    return found


def _with_placeholders(function: Callable[..., Any], shape: tuple[Hashable, ...]) -> Any:
    arguments: list[object] = []
    place = 0
    for each in shape:
        if isinstance(each, _Parameter):
            made = [_Placeholder(place + at, each.field) for at in range(1 if each.length is None else each.length)]
            arguments.append(made[0] if each.length is None else made)
            place += len(made)
        else:
            arguments.append(each)
    return function(*arguments)


@lru_cache(_STATEMENTS_KEPT)
def _selection(
    function: Callable[..., Any], shape: tuple[Hashable, ...], start: int | None, stop: int | None
) -> tuple[_Statement, bool]:
    rows = _with_placeholders(function, shape)[start:stop]
    return _Statement(rows.query), rows._iterable_class is ModelIterable


@lru_cache(_STATEMENTS_KEPT)
def _existence(function: Callable[..., Any], shape: tuple[Hashable, ...]) -> _Statement:
    return _Statement(_with_placeholders(function, shape).query.exists())


@lru_cache(_STATEMENTS_KEPT)
def _counting(function: Callable[..., Any], shape: tuple[Hashable, ...]) -> _Statement:
    return _Statement(total(_with_placeholders(function, shape), Count("*")).query)


@lru_cache(_STATEMENTS_KEPT)
def _update(function: Callable[..., Any], shape: tuple[Hashable, ...]) -> _Statement:
    rows, values = _with_placeholders(function, shape)
    query = rows.order_by().query.chain(UpdateQuery)
    query.add_update_values(values)
    return _Statement(query)


def total(rows: QuerySet[Any], aggregate: models.Aggregate) -> QuerySet[Any, Any]:
    """As `aggregate` would give it, but as a query of one row that has not run yet."""
    return (
        rows.order_by().annotate(whole=models.Value(1)).values("whole").annotate(total=aggregate).values_list("total")
    )
