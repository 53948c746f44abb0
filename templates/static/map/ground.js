// What is public about the land: the data set's box, and the outline and places of ground.geojson.

import { place } from "./text.js";

const METRES_A_DEGREE = 111_000;
const LINE = { color: "#4a5568", weight: 1, fill: false, interactive: false };
const LAND = { pane: "land", stroke: false, fillColor: "#fbfaf7", fillOpacity: 1, interactive: false };

export class Ground {
  constructor(map, features) {
    const ofKind = (kind) => features.filter(({ properties }) => properties.kind === kind);
    this.places = ofKind("place")
      .filter(({ properties }) => properties.name)
      .map(({ properties, geometry: { coordinates: [lng, lat] } }) => ({ text: String(properties.name), at: map.point(lat, lng) }));
    const outlines = ofKind("outline");
    (outlines.length ? map.shapes(outlines, { style: LAND }) : L.rectangle(map.box, LAND)).addTo(map.leaflet);
    L.rectangle(map.box, { ...LINE, dashArray: "5 5" }).addTo(map.leaflet);
    if (outlines.length) {
      this.outline = map.shapes(outlines, { style: { ...LINE, weight: 0.8 } }).addTo(map.leaflet);
      keepShadingInside(map.leaflet, this.outline.getLayers().flatMap(ringsOf));
    }
    const toggle = offered("#show-places", this.places.length);
    const showPlaces = () => map.labels.set("place", () => (toggle.checked ? this.places : []));
    toggle.addEventListener("change", showPlaces);
    showPlaces();
  }

  // Coordinates, with the nearest named place if one is within so many metres.
  describe(point, metres) {
    let nearest;
    for (const { text, at } of this.places) {
      if (Math.abs(at.lat - point.lat) * METRES_A_DEGREE > metres) continue; // far quicker than the distance
      const distance = at.distanceTo(point);
      if (distance <= metres) [nearest, metres] = [text, distance];
    }
    return nearest ? `${place(point)}, near ${nearest}` : place(point);
  }
}

export function ringsOf(shape) {
  const flattened = (part) => (L.LineUtil.isFlat(part) ? [part] : part.flatMap(flattened));
  return shape.getLayers ? shape.getLayers().flatMap(ringsOf) : flattened(shape.getLatLngs());
}

function offered(selector, isOfUse) {
  const toggle = document.querySelector(selector);
  toggle.closest("label").hidden = !isOfUse;
  return toggle;
}

// The pane is clipped, since a mask over it would hide the streets too. Real records may lie outside, hence the switch.
function keepShadingInside(map, rings) {
  const pane = map.getPane("shading");
  const toggle = offered("#clip-shading", false);
  const traced = (ring) => `M${ring.map((corner) => map.latLngToLayerPoint(corner)).map(({ x, y }) => `${x} ${y}`).join("L")}Z`;
  const clip = () => (pane.style.clipPath = toggle.checked ? `path(evenodd, "${rings.map(traced).join("")}")` : "");
  map.on("layeradd", ({ layer }) => layer instanceof L.Renderer && layer.options.pane === "shading" && offered("#clip-shading", true));
  map.on("zoomend viewreset", clip);
  toggle.addEventListener("change", clip);
  clip();
}
