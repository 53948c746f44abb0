"""Maps, charts and trees can be read on a phone, and in dark mode."""

import pytest
from playwright.sync_api import expect

from marketplace.demo.city import write_city
from marketplace.demo.examples import subscribers
from tests.system.e2e.browser import PHONE, look

CUT_OFF = """(selector) => [...document.querySelectorAll(selector)].filter((label) => {
  const range = document.createRange();
  range.selectNodeContents(label);
  const [text, frame] = [range, label.closest(".map, article")].map((each) => each.getBoundingClientRect());
  const spills = !label.closest("svg") && label.clientWidth && text.width > label.clientWidth + 1;
  const margins = [text.left - frame.left, frame.right - text.right, text.top - frame.top, frame.bottom - text.bottom];
  return text.width && (spills || Math.min(...margins) < 0);
}).map((label) => label.textContent)"""

TAP_UNTIL_TOLD = """(map) => {
  const { left, top, right, bottom } = map.getBoundingClientRect();
  for (let clientX = left; clientX < right; clientX += 3) for (let clientY = top; clientY < bottom; clientY += 3) {
    map.querySelector("canvas").dispatchEvent(new MouseEvent("click", { clientX, clientY, bubbles: true }));
    if (map.querySelector(".map-readout").textContent) return;
  }
}"""


@pytest.fixture(scope="module")
def city(market, tmp_path_factory):
    schema = write_city(file := tmp_path_factory.mktemp("city") / "city.parquet", 2000, 2, 5)
    return market.list(file, schema.to_dict(), title="A city in pictures", buyer_share=1, epsilon_cap=5)


@pytest.fixture(scope="module")
def table(market, tmp_path_factory):
    example = subscribers(people=8000, seed=5)
    (file := tmp_path_factory.mktemp("table") / "table.csv").write_bytes(example.content)
    return market.list(file, example.schema.to_dict(), title="A table in pictures", buyer_share=1)


def opened(market, sign_in, dataset, product, **options):
    release = market.buy(dataset=dataset, product=product, epsilon=1, options=options)
    page = sign_in("buyer")
    page.set_viewport_size(PHONE)
    page.goto(f"/releases/{release}/", wait_until="networkidle")
    return page


@pytest.mark.parametrize(
    ("product", "options", "told"),
    [
        ("synthetic-mobility", {"people": 200}, "a square mile"),
        ("clusters", {"k": 6}, "people around"),
        ("lbs-cache", {}, "people, and"),
        ("zone-counts", {}, "Hexagon"),
    ],
)
def test_no_label_of_a_map_is_cut_off_on_a_phone(market, sign_in, city, product, options, told):
    page = opened(market, sign_in, city, product, **options)
    area = page.get_by_role("region", name="Map")
    page.locator(".map-label").first.wait_for()
    area.evaluate(TAP_UNTIL_TOLD)
    expect(page.locator(".map-readout")).to_contain_text(told)
    assert not page.evaluate(CUT_OFF, ".map-readout, .map-label, .leaflet-tooltip, .legend span")
    look(page, f"map-{product}")


def test_a_tree_is_read_on_a_phone_without_scrolling_sideways(market, sign_in, table):
    page = opened(market, sign_in, table, "decision-tree", label="plan", depth=4)
    page.locator("#rules td").first.evaluate("(cell) => cell.append('a_column_with_a_long_name_' + 'x'.repeat(30))")
    outline = page.locator(".tree-outline")
    expect(outline).to_be_visible()
    expect(outline.locator("strong")).to_have_count(page.locator("#rules tbody tr").count())
    assert not page.evaluate(CUT_OFF, ".tree-outline :is(summary, p), #rules tbody :is(th, td)")
    look(page, "tree")
    expect(page.get_by_role("img", name="The decision tree")).to_be_visible()


@pytest.mark.parametrize(("product", "options"), [("clusters", {}), ("attribute-ranking", {"label": "left", "k": 2})])
def test_no_label_of_a_chart_is_cut_off_on_a_phone(market, sign_in, table, product, options):
    page = opened(market, sign_in, table, product, **options)
    assert not page.evaluate(CUT_OFF, ".panels text, .panels small span, #ranking th")
    look(page, f"chart-{product}")


@pytest.mark.parametrize(
    ("name", "product", "options"),
    [
        ("alone", "statistics", {"measures": ["rows", "mean:age", "p90:monthly_spend"]}),
        ("months", "statistics", {"by": ["joined:month"], "measures": ["sum:monthly_spend", "mean:age"]}),
        ("panels", "statistics", {"by": ["plan", "monthly_spend:50"], "where": {"age": {"minimum": 30}}}),
        ("terms", "regression", {"label": "left"}),
    ],
)
def test_intervals_can_be_read_on_a_phone_and_in_both_modes(market, sign_in, table, name, product, options):
    page = opened(market, sign_in, table, product, **options)
    expect(page.locator(".interval-charts .mark circle").first).to_be_visible()
    assert not page.evaluate(CUT_OFF, ".interval-charts :is(text, .ticks span)")
    look(page, f"intervals-{name}")
