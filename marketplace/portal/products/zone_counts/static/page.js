// A zone-counts release: people and trips at a chosen time, for all zones or for one.

import { fetchJson, ReleaseMap } from "../../map.js";
import { Arrows, DOUBTFUL, INWARD, OUTWARD } from "../../map/arrows.js";
import { fillTable, percent, whole } from "../../map/text.js";
import { interval, isClear, Zones } from "./zones.js";

const FLOWS_DRAWN = 30;
const DOUBTFUL_DRAWN = 10;
const FLOWS_LISTED = 15;

const [article, timeMenu, zoneMenu, toggle] = ["#zone-counts", "#time", "#zone", "#show-flows"].map((id) => document.querySelector(id));
const times = JSON.parse(document.querySelector("#times").textContent);
const [map, { features }] = await Promise.all([ReleaseMap.open(), fetchJson(article.dataset.zones)]);
const zones = new Zones(map, features, "hexagons" in article.dataset, times);
const chosenTime = () => times[timeMenu.selectedIndex];
const total = (flows) => flows.reduce((sum, { size }) => sum + size, 0);

function offerZones() {
  const [{ people, flows }] = times;
  const travelled = new Set(flows.flatMap(([origin, destination]) => [origin, destination]));
  const offered = Object.keys(people).map(Number).filter((zone) => !zones.areHexagons || travelled.has(zone) || isClear(people[zone]));
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  offered.sort(zones.areHexagons ? (a, b) => people[b][0] - people[a][0] : (a, b) => byName(zones.name(a), zones.name(b)));
  for (const zone of offered) zoneMenu.add(new Option(zones.name(zone), zone));
}

function summary(time, zone, flows) {
  const within = total(flows.filter(({ origin, destination }) => origin === destination && zones.shapes[origin]));
  const [leaving, arriving] = ["origin", "destination"].map((end) => total(flows.filter((flow) => flow[end] === zone)) - within);
  const sentences = zone === undefined ? [] : [zones.describe(zone, time)];
  const outside = total(flows.filter(({ origin, destination }) => origin === destination && !zones.shapes[origin]));
  const beyond = outside ? ` and ${percent(outside / total(flows))} both start and end outside every zone` : "";
  if (!flows.length) sentences.push("No flow is large enough to be in the file.");
  else if (zone === undefined) sentences.push(`The file has about ${whole(total(flows))} trips for this time, of which ${percent(within / total(flows))} stay within their zone${beyond}.`);
  else if (zones.shapes[zone]) sentences.push(`Of the trips in the file, about ${whole(leaving)} leave, ${whole(arriving)} arrive and ${whole(within)} stay within it.`);
  if (time.pooled) sentences.push(`Over all zones, another ${whole(time.pooled)} trips are pooled over longer times. Some belong here, and are not shown.`);
  return sentences.join(" ");
}

function showFlows() {
  const [time, zone] = [chosenTime(), zoneMenu.value ? Number(zoneMenu.value) : undefined];
  const flows = time.flows
    .filter(([origin, destination, size]) => size && (zone === undefined || origin === zone || destination === zone))
    .map(([origin, destination, ...figures]) => ({ origin, destination, figures, size: figures[0] }));
  const between = flows.filter(({ origin, destination }) => origin !== destination);
  const colourOf = ({ figures, destination }) => (!isClear(figures) ? DOUBTFUL : destination === zone ? INWARD : OUTWARD);
  const placed = between.filter(({ origin, destination }) => toggle.checked && zones.shapes[origin] && zones.shapes[destination]);
  const doubtful = placed.filter(({ figures }) => !isClear(figures)).slice(0, DOUBTFUL_DRAWN);
  const drawn = [...placed.filter(({ figures }) => isClear(figures)), ...doubtful]
    .slice(0, FLOWS_DRAWN)
    .map((flow) => ({ ...flow, from: zones.middles[flow.origin].at, to: zones.middles[flow.destination].at, colour: colourOf(flow) }));
  const colours = zone === undefined ? [] : [[OUTWARD, "Leaving"], [INWARD, "Arriving"]];
  if (drawn.some(({ colour }) => colour === DOUBTFUL)) colours.push([DOUBTFUL, "May be only noise"]);
  const unit = between.length > drawn.length ? `Trips, in ${drawn.length} of ${whole(between.length)} flows` : "Trips";
  arrows.show(drawn, unit, whole, colours);
  zones.outline(zone);
  const table = document.querySelector("#flows");
  const rowOf = ({ origin, destination, size, figures }) => [zones.fullName(origin), zones.fullName(destination), whole(size), interval(figures)];
  fillTable(table, between.slice(0, FLOWS_LISTED).map(rowOf));
  table.parentElement.hidden = !between.length;
  const subject = zone === undefined ? "between zones" : `from and to ${zones.fullName(zone)}`;
  document.querySelector("#flows-title").textContent = `The largest flows ${subject} · ${time.name}`;
  document.querySelector("#summary").textContent = summary(time, zone, flows);
}

function choose(shape) {
  const zone = String(shape?.feature.id);
  zoneMenu.value = zone === zoneMenu.value ? "" : zone;
  if (!zoneMenu.value) zoneMenu.value = ""; // the menu has no such zone
  showFlows();
}

function showTime() {
  zones.shade(chosenTime());
  showFlows();
}

map.probe.explain(zones.layer, ({ feature: { id } }) => `${zones.fullName(id)}\n${zones.describe(id, chosenTime())}`, choose);
const arrows = new Arrows(map, (flow) => `From ${zones.name(flow.origin)} to ${zones.name(flow.destination)}\nAbout ${whole(flow.size)} trips (${interval(flow.figures)})`);
offerZones();
timeMenu.addEventListener("change", showTime);
for (const control of [zoneMenu, toggle]) control.addEventListener("change", showFlows);
showTime();
