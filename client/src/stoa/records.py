"""What data sets, orders and the rest share: typed fields, a display, and waiting for a status."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from time import monotonic, sleep
from typing import Any, ClassVar, Generic, Self, TypeVar

from stoa import display
from stoa.connection import Connection, Json, path_of
from stoa.errors import Conflict, StillWaiting
from stoa.progress import Progress

T = TypeVar("T")
R = TypeVar("R", bound="Record")

_FIRST_POLL, _LONGEST_POLL = 0.2, 5.0  # seconds


class Field(Generic[T]):
    """An entry of the market's answer, as an attribute."""

    def __init__(self, convert: Callable[[Any], T] = lambda value: value, key: str = "") -> None:
        self._convert, self._key = convert, key

    def __set_name__(self, owner: type, name: str) -> None:
        self._key = self._key or name

    def __get__(self, record: "Record", owner: type) -> T:
        return self._convert(record.data[self._key])


class Record:
    def __init__(self, connection: Connection, data: Json) -> None:
        self._connection = connection
        self.data = data
        """The market's whole answer, as the REST API describes it."""

    def _heading(self) -> str:
        raise NotImplementedError

    def _facts(self) -> Mapping[str, object]:
        raise NotImplementedError

    def _row(self) -> Mapping[str, object]:
        """Its line in a list."""
        return self._facts()

    def _details(self) -> list[Mapping[str, object]]:
        """A table under its facts, in a notebook."""
        return []

    def __repr__(self) -> str:
        return display.card_text(self._heading(), self._facts())

    def _repr_html_(self) -> str:
        return display.card_html(self._heading(), self._facts()) + display.table_html(self._details())


class Records(list[R]):
    """A list that a notebook shows as a table."""

    def _repr_html_(self) -> str | None:
        return display.table_html([{"": place, **record._row()} for place, record in enumerate(self)]) or None


class Resource(Record):
    """A record with an address of its own."""

    _collection: ClassVar[str]
    id = Field[str]()

    @classmethod
    def _fetch(cls, connection: Connection, id: object) -> Self:
        return cls(connection, connection.get(path_of(cls._collection, id, "")))

    @classmethod
    def _each(cls, connection: Connection, rows: Iterable[Json]) -> Records[Self]:
        return Records(cls(connection, row) for row in rows)

    def _path(self, *below: str) -> str:
        return path_of(self._collection, self.id, *below, "")

    def refresh(self) -> Self:
        """Reads it from the market again."""
        self.data = self._connection.get(self._path())
        return self

    def _act(self, verb: str, leads_to: Collection[str], **body: object) -> Self:
        """If an answer is lost, the resend is refused because the first took effect. The status then shows that."""
        try:
            self.data = self._connection.post(self._path(verb), body)
        except Conflict as error:
            if not (error.was_resent and self.refresh().data["status"] in leads_to):
                raise
        return self

    def _wait_while(self, statuses: Collection[str], task: str, timeout: float | None) -> None:
        for _ in self._polls(task, timeout):
            if self.data["status"] not in statuses:
                break
        self._report(task, is_over=True)

    def _polls(self, task: str, timeout: float | None) -> Iterator[None]:
        """Yields at once, and then each time that it has paused and read itself again."""
        deadline, pause = monotonic() + (float("inf") if timeout is None else timeout), _FIRST_POLL
        while True:
            yield
            left = deadline - monotonic()
            self._report(task, is_over=left <= 0)
            if left <= 0:
                raise StillWaiting(f"{task} is not ready. It goes on at the market, with the id {self.id}.", self)
            sleep(min(pause, left))
            pause = min(pause * 1.3, _LONGEST_POLL)
            self.refresh()

    def _report(self, task: str, is_over: bool) -> None:
        state = self.data["status"].replace("_", " ")
        self._connection.report(Progress(task, state, self.data.get("progress"), is_over))
