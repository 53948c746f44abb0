// Text on a map. A label is left out if it would touch an earlier one, a control or the edge.

import { element } from "./text.js";

// In order of their claim to room, with the pixels that each keeps clear around it.
const KINDS = { degree: 2, zone: 3, place: 48 };
const HEIGHT = 14;
const DOT = 8; // the room that map.css gives a place's dot
const [LONGEST, TAIL] = [28, 8]; // letters

// The end stays, since names often differ only in a last number.
const shortened = (letters) =>
  (letters.length > LONGEST ? [...letters.slice(0, LONGEST - TAIL - 1), "…", ...letters.slice(-TAIL)] : letters).join("");

export class Labels {
  #sources = {};
  #ruler = document.createElement("canvas").getContext("2d");

  constructor(map) {
    this.map = map;
    this.pane = map.getPane("labels");
    this.pane.ariaHidden = true; // the read-out and the tables say the same
    map.on("moveend", () => this.#draw());
  }

  // `source` gives the candidates for the present view, best first: `text`, the point `at`, and perhaps the `widest` that fits.
  set(kind, source) {
    this.#sources[kind] = source;
    this.#draw();
  }

  #draw() {
    const frame = L.bounds([0, 0], this.map.getSize());
    const [taken, shown] = [this.#controls(), []];
    this.#ruler.font = `600 11px ${getComputedStyle(this.pane).fontFamily}`;
    for (const [kind, gap] of Object.entries(KINDS)) {
      const own = [];
      for (const { text, at, widest = Infinity } of this.#sources[kind]?.() ?? []) {
        const point = this.map.latLngToContainerPoint(at);
        if (!frame.contains(point) || own.some((room) => room.contains(point))) continue;
        const short = shortened([...text]);
        const width = this.#ruler.measureText(short).width + (kind === "place" ? DOT : 0);
        const corner = point.subtract([kind === "place" ? DOT / 4 : width / 2, HEIGHT / 2]);
        const room = L.bounds(corner, corner.add([width, HEIGHT]));
        if (width > widest || !frame.contains(room) || [...taken, ...own].some((other) => other.overlaps(room))) continue;
        taken.push(room);
        own.push(L.bounds(room.min.subtract([gap, gap]), room.max.add([gap, gap])));
        shown.push(element("span", `map-label ${kind}`, short));
        L.DomUtil.setPosition(shown.at(-1), this.map.containerPointToLayerPoint(corner).round());
      }
    }
    this.pane.replaceChildren(...shown);
  }

  #controls() {
    const container = this.map.getContainer();
    const { x, y } = container.getBoundingClientRect();
    const rooms = [...container.querySelectorAll(".leaflet-control")].map((each) => each.getBoundingClientRect());
    return rooms.map(({ left, top, right, bottom }) => L.bounds([left - x, top - y], [right - x, bottom - y]));
  }
}
