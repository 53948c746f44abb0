// What is public about the land: the data set's box, and the outline and places of ground.geojson.

const METRES_A_DEGREE = 111_000;
const LANDMARKS = [
  /\b(city|town|village|suburb|neighbou?rhood|airport)$/i,
  /\b((rail|railway|train|metro|subway|bus) station|stadium|university|park|bridge|museum|square|plaza)$/i,
];
const DATED = /\b(19|20)\d\d\b/; // an event, whatever category it was given
const LINE = { color: "#4a5568", weight: 1, fill: false, interactive: false };
const LAND = { pane: "land", stroke: false, fillColor: "#fbfaf7", fillOpacity: 1, interactive: false };

export class Ground {
  constructor(map, features) {
    const ofKind = (kind) => features.filter(({ properties }) => properties.kind === kind);
    const outlines = ofKind("outline");
    let places = ofKind("place")
      .filter(({ properties }) => properties.name)
      .map(({ properties, geometry: { coordinates: [lng, lat] } }) => ({ text: String(properties.name), category: properties.category, at: map.point(lat, lng) }));
    (outlines.length ? map.shapes(outlines, { style: LAND }) : L.rectangle(map.box, LAND)).addTo(map.leaflet);
    L.rectangle(map.box, { ...LINE, dashArray: "5 5" }).addTo(map.leaflet);
    if (outlines.length) {
      this.outline = map.shapes(outlines, { style: { ...LINE, weight: 0.8 } }).addTo(map.leaflet);
      const rings = ringsOf(this.outline);
      keepShadingInside(map.leaflet, rings);
      places = places.filter(({ at }) => crossings(rings, at.lat).filter((lng) => lng < at.lng).length % 2);
    }
    this.places = landmarksFirst(places);
    const toggle = offered("#show-places", this.places.length);
    const showPlaces = () => map.labels.set("place", () => (toggle.checked ? this.places : []));
    toggle.addEventListener("change", showPlaces);
    showPlaces();
  }

  // Words to add to a point's name, if a named place is within so many metres. The nearest of the best kind is taken.
  near(point, metres) {
    let nearest;
    for (const { text, at, rank } of this.places) {
      if (rank > nearest?.rank) break;
      if (Math.abs(at.lat - point.lat) * METRES_A_DEGREE > metres) continue; // far quicker than the distance
      const distance = at.distanceTo(point);
      if (distance <= metres) [nearest, metres] = [{ text, rank }, distance];
    }
    return nearest ? `, near ${nearest.text}` : "";
  }
}

export function ringsOf(shape) {
  const flattened = (part) => (L.LineUtil.isFlat(part) ? [part] : part.flatMap(flattened));
  return shape.getLayers ? shape.getLayers().flatMap(ringsOf) : flattened(shape.getLatLngs());
}

// The longitudes, from west to east, at which rings cross a latitude.
export function crossings(rings, lat) {
  const found = [];
  for (const ring of rings) {
    let from = ring.at(-1);
    for (const to of ring) {
      if (from.lat > lat !== to.lat > lat) found.push(from.lng + ((to.lng - from.lng) * (lat - from.lat)) / (to.lat - from.lat));
      from = to;
    }
  }
  return found.sort((a, b) => a - b);
}

// A station tells a reader where they are, and one of a chain's many shops does not.
function landmarksFirst(places) {
  const namesakes = new Map();
  for (const { text } of places) namesakes.set(text, (namesakes.get(text) ?? 0) + 1);
  const rankOf = ({ text, category }) => (DATED.test(text) ? LANDMARKS.length + 1 : [...LANDMARKS, /^/].findIndex((kinds) => kinds.test(category ?? "")));
  return places.map((each) => ({ ...each, rank: rankOf(each) })).sort((a, b) => a.rank - b.rank || namesakes.get(a.text) - namesakes.get(b.text));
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
