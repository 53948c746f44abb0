import json
from decimal import Decimal
from functools import partial
from io import FileIO

import numpy as np
import pytest

from mechanisms.privacy.budget import Terms
from mechanisms.privacy.mapping import RemoteMapper, ThreadMapper, answer_request
from mechanisms.privacy.queries import Query
from mechanisms.products.registry import PRODUCTS
from mechanisms.trials.local_sale import run_trial
from tests.mechanisms.products.synthetic_mobility import samples as traces
from tests.mechanisms.products.synthetic_table import samples
from tests.support.noise_sources import SeededNoise
from tests.support.table_orders import LOGISTIC, options_for

CASES = [
    *((name, kind, options_for(name)) for name, product in PRODUCTS.items() for kind in product.takes),
    ("synthetic-mobility", "mobility", {"method": "dp-where"}),
    ("regression", "table", LOGISTIC),
]


class BothWays(ThreadMapper):
    """Asks every question on threads and through a request, and compares the answers."""

    asked = 0

    @classmethod
    def over_files(cls, schema, partitions):
        def gather(request):
            return (answer_request(request, at, lambda key: partial(FileIO, key)) for at in range(len(partitions)))

        mapper = super().over_files(schema, partitions)
        mapper.remote = RemoteMapper(schema, [str(path) for path in partitions], gather)
        return mapper

    def sums(self, queries):
        BothWays.asked += len(queries)
        assert [Query.from_json(json.loads(json.dumps(query.to_json()))) for query in queries] == list(queries)
        sums = super().sums(queries)
        np.testing.assert_equal(self.remote.sums(queries), sums)
        return sums

    def key_counts(self, keys):
        counts = super().key_counts(keys)
        assert list(self.remote.key_counts(keys).items()) == list(counts.items())
        return counts


@pytest.mark.parametrize(("name", "kind", "options"), CASES)
def test_every_query_of_every_product_survives_json(tmp_path, monkeypatch, name, kind, options):
    monkeypatch.setattr("mechanisms.trials.local_sale.ThreadMapper", BothWays)
    monkeypatch.setattr(BothWays, "asked", 0)
    frame, kit = (samples.customers(400), samples) if kind == "table" else (traces.commuters(300, records=12), traces)
    file, schema = samples.saved(frame, tmp_path / "rows.csv"), kit.schema(declared=False)
    run_trial(PRODUCTS[name], file, schema, Decimal(8), Terms(1e-9), options, tmp_path / "out", source=SeededNoise())
    assert BothWays.asked > 1


@pytest.mark.parametrize("kind", ["mechanisms.privacy.queries.Query", "mechanisms.schema.model.Schema", "os.system"])
def test_only_a_known_query_is_read(kind):
    with pytest.raises(ValueError, match="does not name"):
        Query.from_json({"kind": kind, "values": {}})
