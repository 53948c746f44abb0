import random
import re
from decimal import Decimal
from pathlib import Path

import pytest
from django.forms import ValidationError

from marketplace import portal
from marketplace.portal.forms.number_fields import DecimalField, FloatField, IntegerField
from marketplace.portal.forms.plain import OfferForm, fraction, number
from marketplace.portal.forms.typed_bounds import read_bound
from mechanisms.errors import InputError
from mechanisms.schema.fields import Field
from tests.marketplace.portal.pages import as_shown, signed_in, url
from tests.support import factories


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("12,50", "12.5"),
        (" 12.50 ", "12.5"),
        ("0,125", "0.125"),
        ("1.125", "1.125"),
        (",5", "0.5"),
        ("1,000.50", "1000.5"),
        ("1.000,50", "1000.5"),
        ("1,000,000", "1000000"),
        ("1.000.000", "1000000"),
        ("1\u202f000", "1000"),
        ("1’000.25", "1000.25"),
        ("１２．５", "12.5"),
        ("−3,5", "-3.5"),
        ("1e-9", "0.000000001"),
        ("999 999 999,99", "999999999.99"),
    ],
)
def test_a_number_with_one_meaning_is_read(typed, meant):
    assert Decimal(number("Credits").clean(typed)) == DecimalField().clean(typed) == Decimal(meant)
    assert FloatField().clean(typed) == float(meant)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("1,000", "could mean 1000 or 1,"),
        ("1.000", "could mean 1000 or 1,"),
        ("2.500", "could mean 2500 or 2.5,"),
        ("10,125", "could mean 10125 or 10.125,"),
        *((typed, "is not a plain number") for typed in ("50%", "$5", "5k", "1,2,3", "1 2", "1_0", "NaN", "5-", ".")),
    ],
)
def test_any_other_number_is_refused_with_its_cause(typed, cause):
    with pytest.raises(ValidationError, match=cause):
        number("Credits").clean(typed)


def test_a_whole_number_may_be_grouped_and_is_never_rounded():
    assert [IntegerField().clean(typed) for typed in ("1,000", "1 000", "1000,0", "1e3")] == [1000] * 4
    for typed, cause in (("12,5", "has decimals"), ("1.000", "could mean 1000 or 1,")):
        with pytest.raises(ValidationError, match=cause):
            IntegerField().clean(typed)


def test_a_share_may_be_in_per_cent():
    assert Decimal(fraction("Share").clean("12,5 %")) == Decimal("0.125")
    assert DecimalField(one_percent=Decimal(1)).clean("12,5%") == Decimal("12.5")


def test_no_amount_in_any_usual_spelling_is_read_as_another():
    draw = random.Random(0)
    for _ in range(2000):
        amount = Decimal(draw.randrange(10 ** draw.randint(1, 9))).scaleb(-draw.choice([0, 1, 2]))
        group, mark = draw.choice([(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ","), ("", ".")])
        typed = f"{amount:,}".translate({ord(","): group, ord("."): mark})
        try:
            read = Decimal(number("Credits").clean(typed))
        except ValidationError:
            assert amount == int(amount) in range(1000, 10**6), typed
        else:
            assert read == amount or read.as_tuple().exponent < -2, typed  # no wallet takes three decimals


def test_a_price_with_a_decimal_comma_is_saved_and_a_doubtful_one_is_not(provider):
    dataset, client = factories.dataset(provider), signed_in(provider)
    shown = as_shown(OfferForm(dataset))
    client.post(url("offer", dataset.pk), shown | {"base_price": "12,50", "buyer_share": "25%"})
    assert "could mean 1000 or 1" in client.post(url("offer", dataset.pk), shown | {"base_price": "1,000"}).text
    dataset.refresh_from_db()
    assert (dataset.base_price, dataset.buyer_share) == (Decimal("12.50"), Decimal("0.25"))


def test_a_bound_goes_by_its_columns_mark_and_is_not_guessed_without_one():
    assert read_bound("1.000", Field(name="paid", type="number", decimal_char=",")) == 1000
    plain = Field(name="paid", type="number")
    assert read_bound("12,50", plain) == 12.5
    for typed in ("1,000", "1.000"):
        with pytest.raises(InputError, match="a decimal mark or a thousands mark"):
            read_bound(typed, plain)


def test_no_form_leaves_a_number_to_the_browser():
    """Its number input may send 12,50 as 1250."""
    own = re.compile(r"forms\.(NumberInput|(Integer|Float|Decimal)Field(?!\(widget=forms\.HiddenInput))")
    modules = (path for path in Path(portal.__file__).parent.rglob("*.py") if path.name != "number_fields.py")
    assert [path.name for path in modules if own.search(path.read_text())] == []
