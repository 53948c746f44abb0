// An lbs-cache release: the areas of one time slot.

import { fetchJson, ReleaseMap } from "../../map.js";
import { Shades } from "../../map/shades.js";
import { clock, place, rough, whole } from "../../map/text.js";

const METRES_A_MILE = 1609.344;
const counted = (count, thing) => `${whole(count)} ${thing}${count === 1 ? "" : "s"}`;

function density({ bbox: [west, south, east, north], properties }) {
  const middle = (south + north) / 2;
  const [width, height] = [L.latLng(middle, west).distanceTo([middle, east]), L.latLng(south, west).distanceTo([north, west])];
  return (properties.demand * METRES_A_MILE ** 2) / (width * height);
}

const [map, { features }] = await Promise.all([ReleaseMap.open(), fetchJson(document.querySelector("#cache").dataset.url)]);
const slider = document.querySelector("#hour");
const densities = features.map(density).sort((a, b) => a - b);
const shades = new Shades(densities[0], densities[Math.floor(0.95 * densities.length)]);
if (features.length) shades.showLegend("People to the square mile, on one scale for all hours", rough);
const style = (area) => ({ color: "#7a5c48", weight: 0.4, fillColor: shades.colour(density(area)), fillOpacity: 1 });
const layer = map.shapes(null, { pane: "shading", style }).addTo(map.leaflet);
map.probe.explain(layer, (area) => {
  const { demand, places } = area.feature.properties;
  return `About ${whole(demand)} people, and ${counted(places.length, "place")}\nAround ${place(area.getBounds().getCenter())}`;
});

function showHour() {
  const hour = Number(slider.value);
  const areas = features.filter(({ properties }) => properties.from_hour <= hour && hour < properties.to_hour);
  layer.clearLayers().addData(areas);
  document.querySelector("output[for=hour]").value = slider.ariaValueText = clock(hour);
  const slot = areas[0]?.properties;
  document.querySelector("#summary").textContent = slot
    ? `${counted(areas.length, "area")} from ${clock(slot.from_hour)} to ${clock(slot.to_hour)}.`
    : "No area has enough demand at this hour.";
}

slider.addEventListener("input", showHour);
showHour();
