// A clusters release of location data: each centre, with its size and its error bars.

import { ReleaseMap } from "../../map.js";
import { element, place } from "../../map/text.js";

const COLOUR = "#0b5cad";
const LARGEST_RADIUS = 26;

const map = await ReleaseMap.open();
map.lookAt(map.box); // a centre may lie beyond the outline
const circles = L.layerGroup().addTo(map.leaflet);
map.probe.explain(circles, ({ options }) => options.told);
const { values, errors } = JSON.parse(document.querySelector("#clusters").textContent);
const largest = Math.max(1, ...values.map(([, , size]) => size));
values.forEach(([latitude, longitude, size], at) => {
  const { lat, lng } = map.point(latitude, longitude);
  const [tall, wide, sizeError] = errors[at];
  const bars = [[[lat - tall, lng], [lat + tall, lng]], [[lat, lng - wide], [lat, lng + wide]]];
  L.polyline(bars, { color: COLOUR, weight: 1.5, opacity: 0.6, interactive: false }).addTo(map.leaflet);
  const radius = Math.max(2, LARGEST_RADIUS * Math.sqrt(Math.max(size, 0) / largest));
  const people = `${size.toLocaleString("en")} ± ${sizeError.toLocaleString("en")} people`;
  const told = `Cluster ${at + 1}: ${people} around ${place({ lat, lng })}`;
  L.circleMarker([lat, lng], { radius, color: COLOUR, weight: 1, fillOpacity: 0.25, interactive: false, told }).addTo(circles);
  const label = { content: element("span", "", at + 1), permanent: true, direction: "center", offset: [9, -9], className: "cluster-number" };
  L.tooltip([lat, lng], label).addTo(map.leaflet);
});
