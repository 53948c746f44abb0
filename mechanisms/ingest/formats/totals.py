"""Rows that sum up other rows. Each is told by the schema and its own cells alone, in every format.

A row needs a label such as "Total", which is also a kind of surgery and a brand of fuel. So where its column could
hold that word, the rest of the row must look like totals too, and a file with many such rows gets a question.
"""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.errors import InputError
from mechanisms.ingest.cells.many_texts import letters_of
from mechanisms.ingest.cells.text_table import Skipped, as_text, name_key
from mechanisms.schema.model import Schema
from mechanisms.wording import counted, quoted

LEADING_COLUMNS = 30  # more finds a label further right, but reads more unused columns of a Parquet file
# A label on this many rows is more likely a category than the sums of a few groups.
_MANY_ROWS, _MANY_SHARE, _SEVERAL_ROWS = 50, 0.05, 3

_TOTAL = (
    r"(?:(?:grand|sub|sous|overall|eind|sum)[- ]?)?tota(?:ls?|al|le|les|lt|ux)|(?:gesamt|zwischen|end)summe"
    r"|(?:ins)?gesamt(?:ergebnis)?|razem|ogółem|celkem|összesen|yhteensä|i alt|(?:genel )?toplam|σύνολο"
    r"|(?:общий )?итого?|всего|[合総总總小][計计]|합계|총계"
)
_SUM = r"sum|sums|summe|summa|suma|somme|somma|soma|ergebnis"  # also names and everyday words
_OF_ALL = r"(?: ?\(.*\)| all\b.*| g[eé]n[eé]rale?| geral| complessivo)?"
_PLAIN_LABEL = rf"(?i)^[^\pL\pN]*(?:{_TOTAL}){_OF_ALL}[^\pL\pN]*$"
_LABEL = (
    rf"(?i)^[^\pL\pN]*(?:(?:{_TOTAL})(?:[ :(].*)?|(?:{_SUM})(?: of .*|{_OF_ALL}))[^\pL\pN]*$"
    rf"|[ -](?:{_TOTAL}|ergebnis)[^\pL\pN]*$"
)
_PART_OF_LABEL = (
    "(?i)tota|sum|somm|soma|gesamt|ergebnis|razem|ogółem|celkem|összesen|yhteensä|i alt|toplam|σύνολο"
    "|итог|всего|[計计계]"
)
_FILLER = r"(?i)^(?:[^\pL\pN]*|n/?a|nan|nat|null|none|<na>|#.*|\(?all\b.*|alle)$"
_AMOUNT = r"(?i)^(?:\pL{1,3}[ =]+)?[^\pL]*\d[^\pL]*(?:e[+-]?\d+| \pL+\.?)?$"
_MOMENT = r"\d[-/]\d+[-/]\d|\d\.\d+\.\d{4}|\d:\d\d"


def may_hold_label(column: pa.Array) -> bool:
    """A quick look at all of a column's texts, run together."""
    letters, _ = letters_of(column.dictionary if pa.types.is_dictionary(column.type) else column)
    if letters.max(initial=0) < ord("A"):
        return False
    whole = pa.LargeStringArray.from_buffers(1, pa.py_buffer(np.array([0, len(letters)])), pa.py_buffer(letters))
    return bool(_match(whole, _PART_OF_LABEL)[0])


class Totals:
    """One reading of a table."""

    def __init__(self, names: Sequence[str], unnamed: Collection[str], schema: Schema | None, place: str) -> None:
        margin = next((at for at, name in enumerate(names) if name not in unnamed), 0)
        person = name_key(schema.person) if schema and schema.person else None
        self.positions = [
            at for at, name in enumerate(names) if at < margin + LEADING_COLUMNS or name_key(name) == person
        ]
        """The columns that `sift` needs."""
        self._names, self._schema, self._place = [names[at] for at in self.positions], schema, place
        declared = {name_key(field.name): field for field in schema.fields} if schema else {}
        fields = [declared.get(name_key(name)) for name in self._names]
        self._categories = [set(map(name_key, (field and field.constraints.enum) or ())) for field in fields]
        self._is_person = np.array([name_key(name) == person for name in self._names])
        self._is_unnamed = np.array([name in unnamed for name in self._names])
        self._is_measure = np.array([bool(field and field.type in ("integer", "number")) for field in fields])
        is_closed = np.array([bool(field and (field.type != "string" or field.is_declared)) for field in fields])
        self._takes_any_word = ~(is_closed | self._is_person | self._is_unnamed)
        self._dropped, self._kept = Skipped(), Skipped()
        self.rows = self._last_line = 0
        self._doubtful: Counter[tuple[int, str]] = Counter()
        self._like_people: Counter[tuple[int, str]] = Counter()
        self._kept_label = (0, "")

    def takes(self, line: int, row: list[str]) -> bool:
        """Whether a row that has too few cells to be read is one of totals."""
        first = next((cell.strip() for cell in row if cell.strip()), "")
        if found := "tota" in first.lower() and _match(pa.array([first]), _LABEL)[0]:
            self._dropped.add(line)
        return bool(found)

    def sift(self, lines: pa.Array, columns: Sequence[pa.Array]) -> np.ndarray:
        """Which rows to keep. It needs no `columns` if none of them `may_hold_label`."""
        self.rows += len(lines)
        self._last_line = lines[-1].as_py() if len(lines) else self._last_line
        keep = np.ones(len(lines), bool)
        labelled = np.array([_labels(column) for column in columns])
        if len(rows := np.flatnonzero(labelled.any(axis=0))):
            cells = [_texts(column.take(rows)) for column in columns]
            keep[rows] = ~self._judge(np.asarray(lines)[rows], cells, labelled[:, rows])
        return keep

    def notes(self) -> list[str]:
        column, label = self._kept_label
        kept = (
            f"Kept {{}} with a word such as {quoted(label)} in column {quoted(self._names[column])}, which you must "
            "remove from the file if it marks the totals of other rows"
        )
        return self._dropped.note("Dropped {} of totals", self._place) + self._kept.note(kept, self._place)

    def check(self) -> None:
        """Ask where the rule may have dropped people, or kept the totals at the file's end."""
        for (column, label), dropped in self._doubtful.most_common():
            is_common = dropped >= min(_MANY_ROWS, _MANY_SHARE * self.rows)
            may_be_people = dropped > 1 and self._like_people[column, label] >= _SEVERAL_ROWS
            if dropped == self.rows or (is_common and may_be_people):
                raise self._question(column, label, counted(dropped, "row"))
        if self._kept.first_lines == [self._last_line] and self._takes_any_word[self._kept_label[0]]:
            raise self._question(*self._kept_label, f"its last row alone ({self._place} {self._last_line:,})")

    def _question(self, column: int, label: str, rows: str) -> InputError:
        return InputError(
            f"Column {quoted(self._names[column])} has {quoted(label)} in {rows}, which could be people's or the "
            f"totals of other rows. If they are people's, declare the column's categories (enum) with {quoted(label)} "
            "among them, or reword the value in the file. If they are totals, remove them from the file.",
            "schema",
        )

    def _judge(self, lines: np.ndarray, cells: list[pa.Array], labelled: np.ndarray) -> np.ndarray:
        """Which of the rows with a label are totals. The tables here have a line for each column."""
        each, places = np.arange(len(lines)), np.arange(len(cells))[:, None]
        blank, plain = (np.array([_match(texts, kind) for texts in cells]) for kind in (_FILLER, _PLAIN_LABEL))
        amount = np.array([_match(texts, _AMOUNT) & ~_match(texts, _MOMENT) for texts in cells])
        coded = np.array([_match(texts, r"\d") for texts in cells])
        declared = np.array([_among(texts, names) for texts, names in zip(cells, self._categories, strict=True)])
        free = labelled & ~declared
        at = np.where(free.any(axis=0), free.argmax(axis=0), labelled.argmax(axis=0))
        filled = ~blank & ~free
        before, after = filled & (places < at), filled & (places > at)
        is_plain, leads = plain[at, each], ~before.any(axis=0)
        following = np.minimum(at + 1, len(cells) - 1)
        has_gap = (at < following) & ~filled[following, each] & ~(self._is_measure | self._is_unnamed)[following]
        has_person = (filled & self._is_person[:, None]).any(axis=0)
        follows_person = (before & self._is_person[:, None]).any(axis=0)
        under_groups = is_plain & ~(before & coded).any(axis=0)
        stands_as_label = ~follows_person & (leads | ((has_gap | under_groups) & after.any(axis=0)))
        only_sums = ~(after & ~amount).any(axis=0)

        certain = (free & plain & self._is_person[:, None]).any(axis=0)
        certain |= is_plain & leads & ~self._takes_any_word[at]
        totals = free.any(axis=0) & (certain | (stands_as_label & only_sums))
        if not self._schema:  # only a sample, or a list of places, in which a rare value matters more
            totals &= certain | has_gap | (lines == self._last_line)
        kept = (
            ~totals & is_plain & stands_as_label & np.where(free.any(axis=0), ~has_person | leads, has_gap & only_sums)
        )
        in_doubt = ~certain & ~self._is_measure[at] & (has_person | ~self._is_person.any())
        self._dropped.add_all(lines[totals])
        if kept.any() and not self._kept.count:
            first = int(kept.argmax())
            self._kept_label = int(at[first]), cells[at[first]][first].as_py()
        self._kept.add_all(lines[kept])
        self._doubtful += _tally(cells, at, totals & in_doubt)
        self._like_people += _tally(cells, at, in_doubt & ~(totals & has_gap))
        return np.asarray(totals)


def _match(texts: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def _labels(column: pa.Array) -> np.ndarray:
    if not (_is_text(column.type) and may_hold_label(column)):
        return np.zeros(len(column), bool)
    encoded = column.dictionary_encode()
    found = _match(encoded.dictionary, _PART_OF_LABEL).copy()
    found[found] = _match(as_text(encoded.dictionary.filter(found)), _LABEL)
    return np.asarray(pa.array(found).take(encoded.indices).fill_null(False))


def _is_text(kind: pa.DataType) -> bool:
    return _is_text(kind.value_type) if pa.types.is_dictionary(kind) else kind in (pa.string(), pa.large_string())


def _texts(column: pa.Array) -> pa.Array:
    """Of a typed column, only whether a cell is blank, an amount or something else."""
    kind = column.type
    if _is_text(kind):
        return as_text(column.dictionary_decode() if pa.types.is_dictionary(kind) else column)
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    return pc.if_else(column.is_null(nan_is_null=True), "", "0" if is_number else "other")


def _among(texts: pa.Array, keys: set[str]) -> np.ndarray:
    held = [text for text in texts.unique().to_pylist() if name_key(text) in keys] if keys else []
    return np.asarray(pc.is_in(texts, pa.array(held, pa.string())))


def _tally(cells: list[pa.Array], at: np.ndarray, rows: np.ndarray) -> Counter[tuple[int, str]]:
    """How often each label stands in each column."""
    labels = {int(column): cells[column].filter(rows & (at == column)) for column in np.unique(at[rows])}
    return Counter((column, label) for column, texts in labels.items() for label in texts.to_pylist())
