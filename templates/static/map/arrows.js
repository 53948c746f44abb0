// Flows as arrows whose width is in proportion to their size. Each bows to its right, clear of the one coming back.

import { roundedDown } from "./shades.js";
import { element } from "./text.js";

export const [OUTWARD, INWARD, DOUBTFUL] = ["#0b4f9e", "#00876c", "#97a3b6"];
const WIDEST = 10; // pixels, on a wide map
const THINNEST = 1.4;
const CASING = 0.7;
const BOW = 0.14; // of the length
const LEAST_BOW = 16; // pixels, so that an arrow between small neighbours stands clear of their names
const PIECES = 12;

export class Arrows {
  #flows = [];

  constructor(map, describe) {
    this.map = map.leaflet;
    this.layer = L.layerGroup().addTo(this.map);
    map.probe.explain(this.layer, ({ options }) => describe(options.flow));
    this.map.on("zoomend resize", () => this.#draw());
  }

  // Each flow has `from`, `to` and `size`, and may have a `colour`. The first are drawn on top.
  show(flows, unit, spell, colours = []) {
    Object.assign(this, { unit, spell, colours });
    this.#flows = flows;
    this.#draw();
  }

  #draw() {
    const widest = WIDEST * Math.min(1, Math.max(0.6, this.map.getSize().x / 700));
    const largest = Math.max(0, ...this.#flows.map(({ size }) => size));
    const widthOf = (size) => Math.max(THINNEST, (widest * size) / largest);
    this.layer.clearLayers();
    for (const flow of this.#flows.toReversed()) {
      const corners = outline(this.map.project(flow.from), this.map.project(flow.to), widthOf(flow.size) + CASING);
      const style = { color: "#fff", weight: CASING, opacity: 0.9, fillColor: flow.colour ?? OUTWARD, fillOpacity: 0.9, smoothFactor: 0 };
      L.polygon(corners.map((corner) => this.map.unproject(corner)), { ...style, interactive: false, flow }).addTo(this.layer);
    }
    const key = document.querySelector(".legend .arrows");
    if (!largest) return key.replaceChildren();
    const sizes = [largest / 4, largest].map(roundedDown).map((size) => ["#39424f", this.spell(size), widthOf(size)]);
    const scale = element("div", "scale");
    for (const [colour, text, width = widest / 2] of [...sizes, ...this.colours]) {
      const line = element("i", "");
      Object.assign(line.style, { background: colour, height: `${width}px` });
      scale.appendChild(element("span", "", text)).prepend(line);
    }
    key.replaceChildren(element("strong", "", this.unit), scale);
  }
}

function outline(from, to, width) {
  const length = from.distanceTo(to);
  if (length < 1) return [];
  const along = to.subtract(from).divideBy(length);
  const right = L.point(-along.y, along.x);
  const arch = Math.min(0.7, Math.max(BOW, LEAST_BOW / length));
  const at = (share, aside) => {
    const bow = 4 * arch * length * share * (1 - share) + width / 2;
    const heading = along.add(right.multiplyBy(4 * arch * (1 - 2 * share)));
    const across = L.point(-heading.y, heading.x).divideBy(Math.hypot(heading.x, heading.y));
    return from.add(along.multiplyBy(share * length)).add(right.multiplyBy(bow)).add(across.multiplyBy(aside));
  };
  const gap = Math.min(0.12, 7 / length); // so that the heads of many arrows do not meet in a point
  const neck = 1 - gap - Math.min(0.45, (6 + 1.1 * width) / length);
  const shares = Array.from({ length: PIECES + 1 }, (_, piece) => gap + ((neck - gap) * piece) / PIECES);
  const side = (sign) => [...shares.map((share) => at(share, (sign * width) / 2)), at(neck, sign * (0.75 * width + 2.5))];
  return [...side(1), at(1 - gap, 0), ...side(-1).reverse()];
}
