"""The search for categories and groups keeps the promise, for a person who has words and rare codes at once."""

from collections import Counter
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from mechanisms.ingest.partitioning import ingest
from mechanisms.privacy import keys
from mechanisms.privacy.audit import AuditError, replay_audit
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.keys import Searches
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.schema.model import Schema
from tests.mechanisms.products.synthetic_table.samples import saved
from tests.support.codes import diagnoses
from tests.support.noise_sources import SeededNoise

SCHEMA = Schema.parse({"fields": [{"name": "id"}, {"name": "code"}], "privacy": {"person": "id"}})
BUDGET, DELTA = Terms().cost(Decimal(1)), 1e-11
RARE_CODES = [f"{stem}.{end}" for stem in ("E11", "250", "B1", "V57") for end in range(5)]
WORDS = ["unknown", *(f"note {letter}" for letter in "abcdefghijklmnopqrstuvwxyz")]


def audit(folder, values):
    codes = [*diagnoses(3000)["code"], *WORDS * 3]
    frame = pd.DataFrame({"id": [f"p{at}" for at in range(len(codes))], "code": codes})

    def run(file, source, new_journal, out):
        data = ThreadMapper.over_files(SCHEMA, ingest(file, SCHEMA, folder / out.name).partitions)
        found = Curator(data, BUDGET, new_journal(), DELTA, source).find_keys("code", BUDGET, DELTA)
        assert found.groups
        (out / "found.txt").write_text(str(found))

    added = saved(frame, folder / "with.csv", [("new", value) for value in values])
    replay_audit(run, saved(frame, folder / "without.csv"), added, BUDGET, DELTA, SeededNoise())


@pytest.mark.parametrize("values", [RARE_CODES * 20, [*WORDS, "V57.1"], [*RARE_CODES, "unknown"], ["Z99"], ["I10"]])
def test_the_search_for_groups_passes_the_audit(tmp_path, values):
    assert audit(tmp_path, values) is None


def test_audit_catches_a_person_counted_among_both_words_and_codes(tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "_picked_a_code", lambda partition, column: partition.rows_of_person > 0)
    with pytest.raises(AuditError, match="both sides"):
        audit(tmp_path, [*WORDS, "V57.1"])


def test_audit_catches_a_person_counted_toward_several_groups(tmp_path, monkeypatch):
    def every_row(self, partition):
        texts = partition.column(self.column)
        return keys.groups_at(texts.dictionary, self.level).take(texts.indices).drop_null().dictionary_encode()

    one_each = keys.Keys.one_each
    monkeypatch.setattr(keys.Keys, "one_each", lambda self, rows: (every_row if self.level else one_each)(self, rows))
    with pytest.raises(AuditError, match="categories moved"):
        audit(tmp_path, RARE_CODES)


def test_audit_catches_groups_that_are_not_paid_for(tmp_path, monkeypatch):
    honest = Searches.bought("code", BUDGET, DELTA)
    monkeypatch.setattr(Searches, "bought", lambda *given: replace(honest, common_codes=honest.codes))
    with pytest.raises(AuditError, match="more than the charge"):
        audit(tmp_path, RARE_CODES)


def test_one_person_moves_the_count_of_rare_codes_by_at_most_one():
    searches = Searches.bought("code", BUDGET, DELTA)
    counts = [searches.rare(Counter({"A1": n} if n > 1 else {}), n) for n in range(3 * searches.codes.threshold)]
    assert set(np.diff(counts)) == {1, -1, 0}
    assert counts[-1] == 0
