// Lines of latitude and longitude at round degrees, named along the map's edges.

const LEAST_APART = 110; // pixels
const INSET = { x: 30, y: 10 }; // from the edge to the middle of a label

export function drawGraticule({ leaflet: map, labels }) {
  const lines = L.polyline([], { pane: "land", color: "#64748b", weight: 0.5, opacity: 0.35, interactive: false }).addTo(map);
  labels.set("degree", () => {
    const [view, size] = [map.getBounds(), map.getSize()];
    const [south, west, north, east] = [view.getSouth(), view.getWest(), view.getNorth(), view.getEast()];
    const [latitudes, longitudes] = [roundDegrees(south, north, size.y), roundDegrees(west, east, size.x)];
    lines.setLatLngs([
      ...latitudes.map((lat) => [[lat, west], [lat, east]]),
      ...longitudes.map((lng) => [[south, lng], [north, lng]]),
    ]);
    const edge = map.containerPointToLatLng([INSET.x, INSET.y]);
    return [
      ...latitudes.map((lat) => ({ text: spelled(lat, "N", "S"), at: [lat, edge.lng] })),
      ...longitudes.map((lng) => ({ text: spelled(L.Util.wrapNum(lng, [-180, 180], true), "E", "W"), at: [edge.lat, lng] })),
    ];
  });
}

function roundDegrees(low, high, pixels) {
  const least = ((high - low) * LEAST_APART) / pixels;
  if (!(least > 0)) return [];
  const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(least))).find((each) => each >= least);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => (first + at) * step);
}

const spelled = (degrees, above, below) => `${Number(Math.abs(degrees).toFixed(5))}°${degrees < 0 ? below : above}`;
