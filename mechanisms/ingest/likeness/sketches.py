"""A few hundred bytes by which many people can be recognised together after their rows are gone, but no one alone.

Each person has one keyed digest. Those below a threshold go into a Bloom filter of one hash, half of whose bits are
set. So whoever has the key and looks someone up is told "yes" for half of all strangers, while a file of the same
people hits far more often than that.
"""

import base64
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pydantic

from mechanisms.ingest.likeness.chance import excess
from mechanisms.ingest.likeness.marks import Marks, digests, marks_of, stored_column, stored_people
from mechanisms.ingest.workspace import scratch_space
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import mix

_MOST_PEOPLE = 4_096  # more finds smaller overlaps, and each takes a bit and a half
_LEAST_PEOPLE = 30  # fewer could never be evidence
_FEW_TWINS = 0.02  # with more equal digests than this share, they do not tell people apart
_LEAST_SHARE = 0.2  # lower recognises smaller overlaps, and is wrong more often


class Sketch(pydantic.BaseModel):
    of_ids: bool
    halvings: int
    """How often the people were halved, by their digests, to leave few enough."""
    bits: str


class People:
    """One keyed digest for each person, by their id if it is distinctive, and by one of their rows if those are."""

    def __init__(self, partitions: Sequence[Path], schema: Schema, has_distinctive_ids: bool, key: str) -> None:
        ids, rows = [], []
        with scratch_space() as scratch:
            secrets = digests(pa.array(["inner", "outer"]), scratch, key)
            for partition in partitions:
                # A sum, so that the order of the columns does not count.
                cells = (marks_of(stored_column(partition, field.name), field, scratch) for field in schema.columns)
                marks = sum((mix(column) for column in cells), np.zeros(1, np.uint64))
                person = stored_people(partition, schema)
                rows.append(np.full(person.max(initial=-1) + 1, np.iinfo(np.uint64).max, np.uint64))
                np.minimum.at(rows[-1], person, marks)
                if schema.person and has_distinctive_ids:
                    distinct = stored_column(partition, schema.person).dictionary
                    ids.append(marks_of(distinct, schema[schema.person], scratch))
        self._digests: dict[bool, Marks] = {}
        for of_ids, parts in ((True, ids), (False, rows)):
            if parts:
                keyed = np.sort(mix(mix(np.concatenate(parts) ^ secrets[0]) ^ secrets[1]))
                if np.mean(keyed[1:] == keyed[:-1] if len(keyed) > 1 else 0) <= _FEW_TWINS:
                    self._digests[of_ids] = keyed

    def include(self, others: "People") -> None:
        for of_ids, theirs in others._digests.items():
            self._digests[of_ids] = np.union1d(self._digests.get(of_ids, theirs), theirs)

    def sketch(self) -> Sketch | None:
        """Of one kind alone, so that no one can be looked up twice."""
        of_ids = True in self._digests
        people = self._digests.get(of_ids, np.empty(0, np.uint64))
        if len(people) < _LEAST_PEOPLE:
            return None
        halvings = max(0, math.ceil(math.log2(len(people) / _MOST_PEOPLE)))
        chosen = _chosen(people, halvings)
        bits = np.zeros(8 * int(len(chosen) / math.log(2) / 8), bool)
        bits[chosen % np.uint64(len(bits))] = True
        return Sketch(of_ids=of_ids, halvings=halvings, bits=base64.b64encode(np.packbits(bits).tobytes()).decode())

    def are_in(self, sketch: Sketch) -> bool:
        if sketch.of_ids not in self._digests:
            return False
        bits = np.unpackbits(np.frombuffer(base64.b64decode(sketch.bits), np.uint8))
        chosen = _chosen(self._digests[sketch.of_ids], sketch.halvings)
        share = excess(int(bits[chosen % np.uint64(len(bits))].sum()), len(chosen), float(bits.mean()))
        return share > 0 and share * len(chosen) >= _LEAST_SHARE * min(len(chosen), len(bits) * math.log(2))


def _chosen(people: Marks, halvings: int) -> Marks:
    return np.unique(people[people <= np.uint64(2 ** (64 - halvings) - 1)])
