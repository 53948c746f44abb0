// What every product's map shares. The page makes the element with the `box_map` tag.

const MARGIN = 24; // pixels, for a label at the edge of the box

export function openMap() {
  const element = document.querySelector(".map");
  const [south, west, north, east] = element.dataset.box.split(",").map(Number);
  const bounds = L.latLngBounds([south, west], [north, east]);
  const map = L.map(element, { preferCanvas: true, zoomSnap: 0.25, maxZoom: 18, scrollWheelZoom: false });
  const fit = () => map.fitBounds(bounds, { padding: [MARGIN, MARGIN], animate: false });
  map.on("resize", fit);
  fit();
  const readout = element.appendChild(Object.assign(document.createElement("div"), { className: "map-readout" }));
  document.addEventListener("input", () => (readout.textContent = "")); // it told of another hour, or a hidden flow
  addBackground(map);
  const outline = { renderer: L.svg({ pane: "shadowPane" }), color: "#4a5568", weight: 1.5, dashArray: "5 5" };
  L.rectangle(bounds, { ...outline, fill: false, interactive: false }).addTo(map);
  return map;
}

export function addBackground(map) {
  const { tiles, attribution } = map.getContainer().dataset;
  map.attributionControl.setPrefix(false);
  if (tiles) L.tileLayer(tiles, { attribution: asText(attribution).innerHTML, referrerPolicy: "origin" }).addTo(map);
  L.control.scale().addTo(map);
}

// What is pointed at or tapped is told along the map's top, since beside the pointer a phone has no room for it.
export function explain(layer, describe) {
  const readout = document.querySelector(".map-readout");
  layer.on("mouseover click", ({ propagatedFrom }) => (readout.textContent = describe(propagatedFrom ?? layer)));
  return layer.on("mouseout", () => (readout.textContent = ""));
}

export async function fetchText(url) {
  try {
    const response = await fetch(url, { redirect: "error" }); // a redirect is the sign-in page
    if (!response.ok) throw new Error(`${url} answered ${response.status}`);
    return await response.text();
  } catch (error) {
    document.querySelector("[data-map-error]").hidden = false;
    throw error;
  }
}

// Leaflet reads a string as HTML.
export function asText(text) {
  return Object.assign(document.createElement("span"), { textContent: text });
}

// A map runs on past 180°, where a release's points begin again at -180°.
export function onMap(lat, lng) {
  const [, west, , east] = document.querySelector(".map").dataset.box.split(",").map(Number);
  return L.latLng(lat, east > 180 && lng < west ? lng + 360 : lng);
}

export function place(point) {
  const { lat, lng } = L.latLng(point).wrap();
  return `${lat.toFixed(3)}, ${lng.toFixed(3)}`;
}
