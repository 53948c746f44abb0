"""The database's full-text index of listings: FTS5 in SQLite, and GIN over a `tsvector` in PostgreSQL.

The two would split and fold words differently, so neither is asked to. Each is given keys in hexadecimal, which also
keeps anything that a user types from being read as an operator. There is a key for every ending of every word, so a
search by prefix finds a word inside a longer one, as German and Chinese need. The passage's text then decides.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any
from uuid import UUID

from django.db import connections, transaction
from django.db.models import BooleanField, F, Func, Q

from marketplace.accounts.models import Organisation
from marketplace.datasets.models import Dataset, Passage
from marketplace.datasets.search_terms import Term, compounds, plain

_TEXTS = ("title", "description", "provider__name", "latest__words", "tag_line", "column_words")
_KEY_BYTES = 8  # more makes the index larger, and leaves fewer passages to be read in vain
_PASSAGE = 40_000  # characters, so that its keys stay under PostgreSQL's limit of a megabyte
_OVERLAP = 1_000  # more than the longest phrase can match
_AT_ONCE = 200  # data sets in one transaction

_TABLE = Passage._meta.db_table
_FTS = f"{_TABLE}_fts"
_VECTOR = "array_to_tsvector(string_to_array({}, ' '))"
_ADD = f"INSERT INTO {_FTS} (rowid, endings) VALUES (new.id, new.endings);"
_REMOVE = f"INSERT INTO {_FTS} ({_FTS}, rowid, endings) VALUES ('delete', old.id, old.endings);"
_TRIGGERS = {"insert": _ADD, "delete": _REMOVE, "update": _REMOVE + _ADD}


def mentions(term: Term) -> Q:
    """The data sets that have it in one of their texts."""
    if len(term.words) == 1:  # SQLite runs LIKE itself, and calls Python for a pattern
        is_in_text = Q(*(("text__contains", form) for form in term.words[0]), _connector=Q.OR)
    else:
        is_in_text = Q(text__regex=term.pattern)
    return Q(pk__in=Passage.objects.filter(_HasKeys(term), is_in_text).values("dataset"))


def index(datasets: Collection[UUID]) -> None:
    """After their texts may have changed. It writes nothing if they have not."""
    stored = defaultdict(list)
    for dataset, text in Passage.objects.filter(dataset__in=datasets).order_by("pk").values_list("dataset", "text"):
        stored[dataset].append(text)
    if not (changed := [pk for pk, texts in _passages_of(datasets).items() if texts != stored[pk]]):
        return
    with transaction.atomic():
        list(Dataset.objects.filter(pk__in=changed).select_for_update(no_key=True).values_list("pk"))
        Passage.objects.filter(dataset__in=changed).delete()
        Passage.objects.bulk_create(
            Passage(dataset_id=pk, text=text, endings=_endings(text))
            for pk, texts in _passages_of(changed).items()
            for text in texts
        )


def index_missing() -> None:
    """So a migration that changes the rules only needs to delete the passages."""
    _index_many(Dataset.objects.filter(passages=None).values_list("pk", flat=True))


def follow_dataset(instance: Dataset, update_fields: Collection[str] | None, **_: Any) -> None:
    if update_fields is None or any(text.partition("__")[0] in update_fields for text in _TEXTS):
        index([instance.pk])


def follow_provider(instance: Organisation, created: bool, **_: Any) -> None:
    if not created:
        _index_many(instance.datasets.values_list("pk", flat=True))


def install(using: str, **_: Any) -> None:
    """Runs after every migration, since SQLite drops a table's triggers whenever Django alters it."""
    connection = connections[using]
    if _TABLE not in connection.introspection.table_names():
        return
    with transaction.atomic(using), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(f"CREATE INDEX IF NOT EXISTS {_FTS} ON {_TABLE} USING gin ({_VECTOR.format('endings')})")
        elif not cursor.execute("SELECT 1 FROM sqlite_master WHERE name = %s", [f"{_FTS}_insert"]).fetchone():
            options = f"content={_TABLE}, content_rowid=id, detail=none, columnsize=0"
            cursor.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS {_FTS} USING fts5(endings, {options})")
            for event, steps in _TRIGGERS.items():
                cursor.execute(f"CREATE TRIGGER {_FTS}_{event} AFTER {event} ON {_TABLE} BEGIN {steps} END")
            cursor.execute(f"INSERT INTO {_FTS} ({_FTS}) VALUES ('rebuild')")


class _HasKeys(Func):
    """Whether a passage has some form of each word."""

    output_field = BooleanField()

    def __init__(self, term: Term) -> None:
        super().__init__(F("pk"), F("endings"))
        self.words = [[*map(_key, forms)] for forms in dict.fromkeys(term.words)]

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        pk, _parameters = compiler.compile(self.source_expressions[0])
        return f"{pk} IN (SELECT rowid FROM {_FTS} WHERE {_FTS} MATCH %s)", [self._query('"{}"*', " OR ", " AND ")]

    def as_postgresql(self, compiler: Any, connection: Any, **_: Any) -> Any:
        endings, _parameters = compiler.compile(self.source_expressions[1])
        return f"{_VECTOR.format(endings)} @@ %s::tsquery", [self._query("{}:*", " | ", " & ")]

    def _query(self, prefix: str, either: str, both: str) -> str:
        return both.join(f"({either.join(map(prefix.format, keys))})" for keys in self.words)


def _index_many(datasets: Iterable[UUID]) -> None:
    pks = list(datasets)
    for start in range(0, len(pks), _AT_ONCE):
        index(pks[start : start + _AT_ONCE])


def _passages_of(datasets: Collection[UUID]) -> dict[UUID, list[str]]:
    """Each text has a line of its own, so that no phrase runs from one into the next."""
    found = {}
    for pk, *texts in Dataset.objects.filter(pk__in=datasets).values_list("pk", *_TEXTS):
        whole = "\n".join(line for text in texts for line in (plain(text or ""), *compounds(text or "")))
        found[pk] = [whole[start : start + _PASSAGE] for start in range(0, len(whole), _PASSAGE - _OVERLAP)]
    return found


def _endings(text: str) -> str:
    words = set(text.split())
    return " ".join(sorted({_key(word[at : at + _KEY_BYTES]) for word in words for at in range(len(word))}))


def _key(word: str) -> str:
    return word.encode()[:_KEY_BYTES].hex()
