// A synthetic-mobility release: its hourly density and its largest flows.

import { asText, explain, fetchText, onMap, openMap, place } from "../../map.js";

const COLOURS = ["#fdf0c2", "#fbd98a", "#f8b45c", "#f08444", "#d9503c", "#a82848", "#641450"];
const FLOWS_SHOWN = 10;
const METRES_A_MILE = 1609.344;
const percent = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 }).format;

// Even ratios, from the box's average density up to where the most crowded twentieth of records lies.
function thresholds(cells) {
  const pairs = cells.flatMap(({ shares, square_miles }) => shares.map((share) => [share / square_miles, share / 24]));
  pairs.sort(([a], [b]) => b - a);
  let seen = 0;
  const [top] = pairs.find(([, share]) => (seen += share) >= 0.05) ?? pairs[0];
  const average = 1 / cells.reduce((area, cell) => area + cell.square_miles, 0);
  const bottom = Math.min(average / 2, top / 8);
  return COLOURS.map((_, step) => bottom * (top / bottom) ** (step / (COLOURS.length - 1)));
}

function drawDensity(map, collection) {
  const slider = document.querySelector("#hour");
  const steps = thresholds(collection.features.map((feature) => feature.properties));
  const density = ({ properties }) => properties.shares[slider.value] / properties.square_miles;
  const opacity = map.getContainer().dataset.tiles ? 0.65 : 1;
  const style = (feature) => {
    const step = steps.findLastIndex((least) => density(feature) >= least * 0.999);
    return { stroke: false, fillColor: COLOURS[Math.max(step, 0)], fillOpacity: step < 0 ? 0 : opacity };
  };
  const layer = L.geoJSON(collection, { style, smoothFactor: 0 }).addTo(map);
  explain(layer, (cell) => `${percent(density(cell.feature))} a square mile at ${place(cell.getCenter())}`);
  const showHour = () => {
    const hour = slider.value.padStart(2, "0");
    document.querySelector("output[for=hour]").value = slider.ariaValueText = `${hour}:00–${hour}:59`;
    layer.setStyle(style);
  };
  slider.addEventListener("input", showHour);
  showHour();
  steps.forEach((least, step) => {
    document.querySelector(".legend").appendChild(asText(percent(least))).style.borderColor = COLOURS[step];
  });
}

function drawFlows(map, csv) {
  const rows = csv.trim().split("\n").slice(1).map((line) => line.split(",").map(Number));
  const flows = rows
    .map(([a, b, c, d, share, people]) => ({ home: onMap(a, b), work: onMap(c, d), share, people }))
    .filter(({ home, work }) => !home.equals(work))
    .slice(0, FLOWS_SHOWN);
  const [table, layer] = [document.querySelector("#flows"), L.layerGroup()];
  flows.forEach(({ home, work, share, people }, rank) => {
    const miles = (home.distanceTo(work) / METRES_A_MILE).toFixed(1);
    const row = table.tBodies[0].insertRow();
    const texts = [rank + 1, place(home), place(work), miles, percent(share), Math.round(people).toLocaleString("en")];
    for (const text of texts) row.insertCell().textContent = text;
    const line = { color: "#0b5cad", weight: 1 + (5 * share) / flows[0].share };
    explain(L.polyline([home, work], line), () => `Flow ${rank + 1}: ${percent(share)}`).addTo(layer);
    explain(L.circleMarker(work, { ...line, weight: 2, radius: 5, fillColor: "#fff", fillOpacity: 1 }), () => "Work").addTo(layer);
  });
  if (!flows.length) table.replaceWith(asText("No flow leaves its zone."));
  const toggle = document.querySelector("#show-flows");
  const show = () => (toggle.checked ? layer.addTo(map) : layer.remove());
  toggle.addEventListener("change", show);
  show();
}

const map = openMap();
const files = document.querySelector("#mobility").dataset;
const [density, flows] = await Promise.all([files.density, files.flows].map(fetchText));
drawDensity(map, JSON.parse(density));
drawFlows(map, flows);
