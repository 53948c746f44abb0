"""No order of holds, remedies and sales makes people count twice, or gives them a second budget unasked."""

import pytest

from tests.market.shops import listed, sales, sent, stored


def town(number):
    return sales(town=number, people=range(200 * number, 200 * number + 200), each=1)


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
