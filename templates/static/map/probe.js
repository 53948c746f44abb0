// Tells what is under the pointer, a tap, or the cross that the arrow keys steer.
// It is told along the map's top, since beside the pointer a phone has no room for it.

import { element, place } from "./text.js";

export class Probe {
  #subjects = [];

  constructor(map) {
    this.map = map;
    const container = map.getContainer();
    this.readout = container.appendChild(Object.assign(element("div", "map-readout"), { ariaLive: "polite" }));
    this.position = element("div", "map-position");
    Object.assign(L.control({ position: "bottomright" }), { onAdd: () => this.position }).addTo(map);
    this.ring = L.polygon([], { renderer: L.svg(), color: "#1c2430", weight: 1.5, fill: false, interactive: false }).addTo(map);
    const steer = () => container.classList.contains("steered") && this.#tell(map.getCenter());
    map.on("mousemove", ({ latlng }) => this.#tell(latlng));
    map.on("click", ({ latlng }) => this.#choose(latlng));
    map.on("keyup", ({ originalEvent: { target } }) => container.classList.toggle("steered", target === container));
    map.on("mousedown blur", () => container.classList.remove("steered"));
    map.on("keyup moveend", steer);
    map.on("keydown", ({ originalEvent: { key, target } }) => key === "Enter" && target === container && this.#choose(map.getCenter()));
    map.on("mouseout blur", () => this.#clear());
    document.addEventListener("input", () => this.#clear()); // it told of another hour, or a hidden flow
  }

  // A group that is explained later lies on top. `choose` gets the shape that is clicked, or nothing for a click beside.
  explain(group, describe, choose) {
    this.#subjects.unshift({ group, describe, choose });
  }

  #tell(latlng) {
    this.#clear();
    this.position.textContent = place(latlng);
    for (const { group, describe } of this.#subjects) {
      const shape = this.#shapeAt(latlng, group);
      if (!shape) continue;
      this.readout.textContent = describe(shape);
      this.ring.setLatLngs(shape.getLatLngs?.() ?? []);
      return;
    }
  }

  #choose(latlng) {
    for (const { group, choose } of this.#subjects) choose?.(this.#shapeAt(latlng, group));
    this.#tell(latlng);
  }

  // Leaflet's own events reach only the top canvas, and no key raises them.
  #shapeAt(latlng, group) {
    const point = this.map.latLngToLayerPoint(latlng);
    return this.map.hasLayer(group) ? group.getLayers().findLast((shape) => shape._containsPoint?.(point)) : undefined;
  }

  #clear() {
    this.readout.textContent = this.position.textContent = "";
    this.ring.setLatLngs([]);
  }
}
