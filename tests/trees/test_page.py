from django.urls import reverse

from tests.market import factories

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
