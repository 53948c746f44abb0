from django.core.files.base import ContentFile

from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories

MARKUP = "<b>pay</b>"
NUMBER = {"type": "number", "constraints": {"minimum": 0, "maximum": 100}}
PLAN = {"name": "plan", "constraints": {"enum": ["basic", "pro"]}}


def test_the_page_ranks_attributes_with_their_confidence_and_keeps_names_as_text(buyer):
    lines = [f"size,plan,{MARKUP}", *(f"{at % 7},{('basic', 'pro')[at % 2]},{at % 2 * 90}" for at in range(2000))]
    schema = {"fields": [{"name": "size", **NUMBER}, PLAN, {"name": MARKUP, **NUMBER}]}
    listed = factories.dataset(file=ContentFile("\n".join(lines).encode(), "pay.csv"), schema=schema)
    release = factories.release(buyer, listed, product="attribute-ranking", options={"label": "plan", "k": 1})
    page = signed_in(buyer).get(url("release", release.pk)).text
    assert MARKUP not in page
    first, second = page.split('id="ranking"')[1].split('<th scope="row">')[1:]
    assert first.startswith("&lt;b&gt;pay")
    assert "over 99%" in first
    assert "under 1%" in second
