import json
import tarfile

import pytest

from mechanisms.errors import InputError
from mechanisms.products.registry import PRODUCTS
from mechanisms.releases.deriving import derive_release
from mechanisms.releases.manifest import MANIFEST, read_manifest, write_manifest
from tests.mechanisms.products.synthetic_table import samples
from tests.support.machine import CHECKOUT

HOMES = CHECKOUT / "tests/system/upgrade/homes"
TABLE = PRODUCTS["synthetic-table"]


@pytest.fixture
def trial(tmp_path, short_simulations):
    file = samples.saved(samples.customers(200), tmp_path / "raw.csv")
    return samples.trial(TABLE.name, file, samples.schema(), tmp_path / "trial", rows=5)


def test_what_a_released_version_wrote_is_read_and_written_again_byte_for_byte(tmp_path):
    with tarfile.open(HOMES / "159e1c1.tar.gz") as home:
        stored = [home.extractfile(each).read() for each in home if each.name.endswith(MANIFEST)]
    assert stored
    for content in stored:
        (tmp_path / MANIFEST).write_bytes(content)
        write_manifest(read_manifest(tmp_path), tmp_path)
        assert (tmp_path / MANIFEST).read_bytes() == content


def test_a_derived_release_passes_on_what_a_later_version_states(trial, tmp_path):
    later = json.loads((trial / MANIFEST).read_bytes()) | {"rests_on": [1, 2]}
    (trial / MANIFEST).write_text(json.dumps(later))
    options = TABLE.derivation_from(TABLE.name).options(rows=3)
    derive_release(TABLE, options, trial, 0, tmp_path / "more", {})
    assert read_manifest(tmp_path / "more").to_json() == later | {"options": {"rows": 3}, "derived": True}


def test_a_manifest_without_its_guarantee_is_refused(trial):
    written = json.loads((trial / MANIFEST).read_bytes())
    del written["epsilon"]
    (trial / MANIFEST).write_text(json.dumps(written))
    with pytest.raises(InputError, match=r"not as Stoa wrote it.*epsilon"):
        read_manifest(trial)
