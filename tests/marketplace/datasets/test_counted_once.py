"""No order of holds, remedies and sales makes people count twice, or gives them a second budget unasked."""

import pytest

from marketplace.care import erasure
from marketplace.datasets import same_people, versions
from marketplace.datasets.models import Fingerprint
from mechanisms.errors import InputError
from tests.support import factories as make
from tests.support.shops import NO_PERSON, listed, sales, saved, sent, shuffled, stored, worked


def town(number):
    return sales(town=number, people=range(200 * number, 200 * number + 200), each=1)


def is_asked(provider, rows):
    return listed(provider, shuffled(rows)).uploads.get().same_people is not None


def test_a_file_stays_held_when_its_own_version_goes_off_sale(provider):
    dataset = listed(provider, town(0), NO_PERSON)
    sent(provider, dataset, town(1))
    versions.set_on_sale(provider, dataset, 1, False)
    with pytest.raises(InputError, match="already has this file's rows"):
        sent(provider, dataset, town(0))


def test_a_file_whose_version_was_undone_can_be_appended_again(provider):
    dataset = listed(provider, town(0), NO_PERSON)
    sent(provider, dataset, town(1))
    versions.set_on_sale(provider, dataset, 2, False)
    sent(provider, dataset, town(2))
    versions.set_on_sale(provider, dataset, 2, True)
    assert len(stored(sent(provider, dataset, town(1)).version)) == 600


def test_a_held_file_that_was_sent_again_is_not_appended_twice(provider):
    dataset, rows = listed(provider, town(0), NO_PERSON), sales(3, range(300, 320), each=1)
    held = sent(provider, dataset, rows)
    sent(provider, dataset, rows, period_end="2024-03-31")
    with pytest.raises(InputError, match="already has this file's rows"):
        versions.resume(provider, held)


def test_rows_with_no_person_are_never_doubled_unseen(provider):
    dataset = listed(provider, town(0), NO_PERSON)
    upload = sent(provider, dataset, town(0) + town(1), accept=True)
    assert [concern.kind for concern in upload.concerns] == ["held_rows"]
    versions.resume(provider, upload, accept=True)
    assert worked(upload).status == "listed"


def test_a_held_file_that_went_to_another_ledger_meanwhile_is_asked_about(provider):
    """Its rows are too few to be evidence, so only the file itself is."""
    rows = sales(3, range(300, 320), each=1)
    held = sent(provider, listed(provider, town(0), NO_PERSON), rows)
    assert make.dataset(provider, saved(rows), schema=NO_PERSON, fresh_budget=False).status == "listed"
    versions.resume(provider, held, period_end="2024-03-31")
    assert [concern.kind for concern in worked(held).concerns] == ["same_people"]
    versions.resume(provider, held, fresh_budget=True)
    assert worked(held).status == "listed"


def test_the_people_of_a_version_that_was_off_sale_for_a_while_are_still_known(provider):
    dataset = listed(provider, town(0))
    sent(provider, dataset, town(1))
    versions.set_on_sale(provider, dataset, 2, False)
    sent(provider, dataset, town(2))
    versions.set_on_sale(provider, dataset, 2, True)
    erasure.erase_everything(provider, dataset)
    make.run_jobs()
    assert is_asked(provider, town(1))


def test_the_people_of_old_replacements_are_still_known_after_an_erasure(provider, monkeypatch):
    monkeypatch.setattr(same_people, "_VERSIONS_COMPARED", 1)
    dataset = listed(provider, town(0))
    for number in (1, 2):
        sent(provider, dataset, town(number), "replace", accept=True)
    erasure.erase_people(provider, dataset, ["7"])
    make.run_jobs()
    assert is_asked(provider, town(1))


def test_an_erasure_takes_the_sketch_of_a_held_file_too(provider):
    dataset = listed(provider, town(0))
    held = sent(provider, dataset, sales(3, range(300, 400)))
    assert Fingerprint.objects.get(upload=held).sketch
    erasure.erase_people(provider, dataset, ["307"])
    make.run_jobs()
    assert not Fingerprint.objects.filter(upload=held).exists()


@pytest.mark.parametrize(("old", "new"), [("1.1", "1.10"), ("t", "y")])
def test_one_persons_row_does_not_pass_for_anothers_that_is_held(provider, old, new):
    dataset = listed(provider, town(0) + sales(1, [900], each=1, customer=old))
    version = sent(provider, dataset, town(1) + sales(1, [900], each=1, customer=new), only_new=True).version
    assert {old, new} <= {row["customer"] for row in stored(version)}


@pytest.mark.parametrize("mark", [",", ".", "'", " ", "\xa0"])
def test_an_id_with_thousands_marks_is_the_same_person(provider, mark):
    def marked(row):
        return f"{1_234_000 + row['customer']:,}".replace(",", mark)

    dataset = listed(provider, sales(each=1, customer=marked))
    version = sent(provider, dataset, sales(2, each=1, customer=lambda row: 1_234_000 + row["customer"])).version
    assert len({row["customer"] for row in stored(version)}) == 200
