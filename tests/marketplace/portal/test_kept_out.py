"""An erased id is kept out of later files, and each page that it affects says so."""

from marketplace.care import erasure
from tests.marketplace.ledger.test_caps import words
from tests.marketplace.portal.pages import signed_in, url
from tests.marketplace.portal.test_versions import reviewed
from tests.support import factories as make
from tests.support.shops import listed, sales, stored, worked


def mistyped(provider):
    client, dataset = signed_in(provider), listed(provider)
    erasure.erase_people(provider, dataset, ["999"])
    make.run_jobs()
    return client, dataset, *reviewed(client, dataset, sales(2, [*range(1, 100), 999], each=2))


def test_the_erasure_and_the_review_say_that_a_mistyped_id_is_kept_out(provider):
    client, dataset, address, review = mistyped(provider)
    manage = client.get(url("manage", dataset.pk))
    assert "every id that you gave is kept out of later files until you readmit it" in words(manage)
    assert f'href="{url("readmit", dataset.pk)}">readmit it' in manage.text
    assert "Nothing looks wrong" not in review.text
    assert "will leave out 2 rows of 1 person whose id you erased: 999." in words(review)
    assert "200 rows of 100 people, counting the 1 who will be left out" in words(review)
    client.post(address)
    assert "left out 2 rows of 1 person" in worked(dataset.uploads.first()).notes[-1]


def test_the_review_leads_to_readmitting_and_back_with_the_same_file(provider):
    client, dataset, address, review = mistyped(provider)
    readmit = f"{url('readmit', dataset.pk)}?review={dataset.uploads.first().pk}"
    assert f'href="{readmit}"' in review.text
    assert "no one was readmitted" in client.post(readmit, {"people": "998"}).text
    assert client.post(readmit, {"people": "999"}).url == address
    make.run_jobs()
    assert "Nothing looks wrong" in client.get(address).text
    client.post(address)
    assert "999" in {row["customer"] for row in stored(worked(dataset.uploads.first()).version)}
