// An lbs-cache release: the areas of one time slot.

import { explain, fetchText, openMap } from "../../map.js";

const map = openMap();
const slider = document.querySelector("#hour");
const { features } = JSON.parse(await fetchText(document.querySelector("#cache").dataset.url));
const density = ({ bbox: [west, south, east, north], properties }) => properties.demand / (east - west) / (north - south);
const densest = features.reduce((most, area) => Math.max(most, density(area)), 0);
const style = (area) => ({ color: "#a82848", weight: 0.5, fillOpacity: 0.15 + 0.7 * Math.sqrt(density(area) / densest) });
const layer = L.geoJSON(null, { style }).addTo(map);
explain(layer, ({ feature: { properties } }) => `About ${properties.demand} people, and ${properties.places.length} places`);

function showHour() {
  const hour = Number(slider.value);
  const areas = features.filter(({ properties }) => properties.from_hour <= hour && hour < properties.to_hour);
  layer.clearLayers().addData(areas);
  document.querySelector("output[for=hour]").value = slider.ariaValueText = `${String(hour).padStart(2, "0")}:00`;
  const slot = areas[0]?.properties;
  document.querySelector("#summary").textContent = slot
    ? `${areas.length.toLocaleString("en")} areas from ${slot.from_hour}:00 to ${slot.to_hour}:00.`
    : "No area has enough demand at this hour.";
}

slider.addEventListener("input", showHour);
showHour();
