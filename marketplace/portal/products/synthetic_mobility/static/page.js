// A synthetic-mobility release: its hourly density and its largest flows.

import { fetchJson, fetchText, ReleaseMap } from "../../map.js";
import { Arrows } from "../../map/arrows.js";
import { Shades } from "../../map/shades.js";
import { clock, element, fillTable, percent, place, whole } from "../../map/text.js";

const FLOWS_DRAWN = 25;
const FLOWS_LISTED = 10;
const METRES_A_MILE = 1609.344;
const NEAR = 1000; // metres

// From half the box's average density up to where the most crowded twentieth of records lies.
function shadesOf(cells) {
  const pairs = cells.flatMap(({ shares, square_miles }) => shares.map((share) => [share / square_miles, share / 24]));
  pairs.sort(([a], [b]) => b - a);
  let seen = 0;
  const [top] = pairs.find(([, share]) => (seen += share) >= 0.05) ?? pairs[0];
  const average = 1 / cells.reduce((area, cell) => area + cell.square_miles, 0);
  return new Shades(Math.min(average / 2, top / 8), top);
}

function drawDensity(map, { features }) {
  const slider = document.querySelector("#hour");
  const shades = shadesOf(features.map((feature) => feature.properties));
  shades.showLegend("Share of the hour's records in each square mile", percent);
  const density = ({ properties }) => properties.shares[slider.value] / properties.square_miles;
  const style = (cell) => {
    const color = shades.colour(density(cell));
    return { color, stroke: Boolean(color), weight: 0.6, fillOpacity: color ? 1 : 0 }; // the stroke closes the seams
  };
  const layer = map.shapes(features, { pane: "shading", style, smoothFactor: 0 }).addTo(map.leaflet);
  map.probe.explain(layer, (cell) => `${percent(density(cell.feature))} a square mile at ${place(cell.getBounds().getCenter())}`);
  const showHour = () => {
    document.querySelector("output[for=hour]").value = slider.ariaValueText = `${clock(slider.value)}–${slider.value.padStart(2, "0")}:59`;
    layer.setStyle(style);
  };
  slider.addEventListener("input", showHour);
  showHour();
}

function drawFlows(map, csv) {
  const rows = csv.trim().split("\n").slice(1).map((line) => line.split(",").map(Number));
  const flows = rows
    .map(([a, b, c, d, share, people]) => ({ from: map.point(a, b), to: map.point(c, d), size: share, people }))
    .filter(({ from, to }) => !from.equals(to))
    .sort((a, b) => b.size - a.size)
    .slice(0, FLOWS_DRAWN);
  const table = document.querySelector("#flows");
  const named = new Set();
  // One centre is often in every row, where its name would drown the others.
  const nameOf = (end) => {
    const near = map.ground.near(end, NEAR);
    if (named.has(near)) return place(end);
    named.add(near);
    return place(end) + near;
  };
  const rowOf = ({ from, to, size, people }, rank) => {
    const ends = [from, to].map(nameOf);
    return [rank + 1, ...ends, (from.distanceTo(to) / METRES_A_MILE).toFixed(1), percent(size), whole(people)];
  };
  fillTable(table, flows.slice(0, FLOWS_LISTED).map(rowOf));
  if (!flows.length) table.replaceWith(element("span", "", "No flow leaves its zone."));
  const arrows = new Arrows(map, (flow) => `Flow ${flows.indexOf(flow) + 1}: ${percent(flow.size)} of commutes, or about ${whole(flow.people)} people`);
  const toggle = document.querySelector("#show-flows");
  const show = () => arrows.show(toggle.checked ? flows : [], "Share of commutes, from home to work", percent);
  toggle.addEventListener("change", show);
  show();
}

const files = document.querySelector("#mobility").dataset;
const [map, density, flows] = await Promise.all([ReleaseMap.open(), fetchJson(files.density), fetchText(files.flows)]);
drawDensity(map, density);
drawFlows(map, flows);
