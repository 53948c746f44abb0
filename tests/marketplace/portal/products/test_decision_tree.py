import io
import tarfile

from django.urls import reverse

from marketplace.orders import queries
from tests.support import factories
from tests.support.machine import CHECKOUT

ROWS = "age,plan\n" + "".join(f"{age},{'plus' if age >= 54 else 'basic'}\n" for age in range(18, 90)) * 50


def test_a_derived_tree_shows_its_picture_and_rules(client, buyer):
    table = factories.release(buyer, factories.dataset(file=factories.csv_file(ROWS)))
    asked = {"product": "decision-tree", "options": {"label": "plan"}, "from_release": table.pk}
    tree = factories.finished(factories.orders.place(buyer, factories.OrderRequest(**asked), "")).release
    client.force_login(buyer)
    page, picture = (
        client.get(reverse("portal:release", args=[tree.pk])),
        reverse("portal:download", args=[tree.pk, "tree.svg"]),
    )
    assert f'<img src="{picture}"' in page.text
    assert "<div>age ≥ " in page.text
    outline, rules = page.text.partition('class="tree-outline"')[2].split('id="rules"')
    assert "age &lt; " in outline
    assert outline.count("<strong>") == outline.count("<summary>") + 1 == rules.partition("</table>")[0].count('"row"')
    assert client.get(picture)["Content-Type"] == "image/svg+xml"
    assert tree.charge is None


def test_a_tree_that_an_earlier_version_stored_opens_and_says_that_its_counts_are_high(client, buyer, monkeypatch):
    listed = factories.dataset(file=factories.csv_file(ROWS))
    tree = factories.release(buyer, listed, product="decision-tree", options={"label": "plan"})
    client.force_login(buyer)
    assert "Noise raised its counts" not in client.get(reverse("portal:release", args=[tree.pk])).text
    with tarfile.open(CHECKOUT / "tests/system/upgrade/homes/159e1c1.tar.gz") as home:
        stored = home.extractfile(next(name for name in home.getnames() if name.endswith("tree.json"))).read()
    monkeypatch.setattr(queries, "open_file", lambda *_: (None, io.BytesIO(stored)))
    page = client.get(reverse("portal:release", args=[tree.pk])).text
    assert "Noise raised its counts" in page
    assert "% of about " in page
