// A map of the provider's own points, on which the box is drawn. A box is [[south, north], [west, east]].

import { addBackground } from "./map/streets.js";

const WORLD = [[-60, -180], [75, 180]];
const STRAY_SHARE = 0.01;
const coordinates = JSON.parse(document.getElementById("coordinates").textContent);

const corners = ([[south, north], [west, east]]) => [[south, west], [north, east]];
const isWhole = (box) => box.every(([low, high]) => low < high);

// Outwards, so that no edge gives away where the outermost person was.
function rounded(ends, widest) {
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const steps = high - low > 10 ? 1 : high - low > 1 ? 10 : 100;
  const within = (degrees) => Math.max(-widest, Math.min(widest, degrees));
  return [within(Math.floor(low * steps) / steps), within((Math.floor(high * steps) + 1) / steps)];
}

// Without the strays, since one record at 0°, 0° would shrink a city to a dot.
function extent(points) {
  return [0, 1].map((axis) => {
    const sorted = points.map((point) => point[axis]).sort((a, b) => a - b);
    const strays = Math.floor(sorted.length * STRAY_SHARE);
    return [sorted[strays], sorted.at(-1 - strays)];
  });
}

export class BoxMap {
  #points = [];
  #axes;
  #start;
  #fit = () => {};

  // Without `onDrawn`, the box is only shown.
  constructor(onDrawn) {
    const panel = document.querySelector(".box");
    panel.hidden = false;
    this.button = panel.querySelector("[data-draw]");
    this.status = panel.querySelector("[role=status]");
    this.element = panel.querySelector(".map");
    this.map = L.map(this.element, { preferCanvas: true, zoomSnap: 0.25, maxZoom: 16, scrollWheelZoom: false });
    this.map.fitBounds(WORLD);
    addBackground(this.map);
    this.dots = L.layerGroup().addTo(this.map);
    this.outline = L.rectangle(WORLD, { color: "#c2410c", weight: 2, fillOpacity: 0.06, interactive: false });
    this.button.hidden = !onDrawn;
    this.button.onclick = () => this.#setDrawing(!this.element.classList.contains("drawing"));
    this.element.onpointerdown = (event) => {
      if (!this.element.classList.contains("drawing") || event.target.closest(".leaflet-control")) return;
      this.#start = this.map.mouseEventToLatLng(event);
      this.element.setPointerCapture(event.pointerId);
    };
    this.element.onpointermove = (event) => this.#start && this.#showBox(this.#boxTo(event));
    this.element.onpointercancel = () => this.#setDrawing(false);
    this.element.onpointerup = (event) => {
      if (!this.#start) return;
      const box = this.#boxTo(event);
      this.#setDrawing(false);
      onDrawn(box);
    };
  }

  // `axes` names a latitude and a longitude, and then for trips those of the end.
  show(axes, box) {
    const isNew = String(axes) !== this.#axes;
    if (isNew) this.#showPoints(axes);
    this.#showBox(box);
    const wanted = L.latLngBounds(this.#points.length ? corners(extent(this.#points)) : []);
    if (isWhole(box)) wanted.extend(corners(box));
    if (isNew) this.map.invalidateSize();
    if (!wanted.isValid()) return;
    const fit = () => this.map.fitBounds(wanted.pad(0.2), { animate: false, maxZoom: 14 });
    if (isNew || !this.map.getBounds().contains(wanted)) fit();
    this.map.off("resize", this.#fit).on("resize", (this.#fit = fit));
  }

  #showPoints(axes) {
    const columns = axes.map((name) => (Object.hasOwn(coordinates, name) ? coordinates[name] : []));
    const pairs = (latitudes = [], longitudes = []) => latitudes.map((latitude, row) => [latitude, longitudes[row]]);
    this.#axes = String(axes);
    this.#points = [...pairs(...columns), ...pairs(...columns.slice(2))]
      .filter((point) => point.every(Number.isFinite) && Math.abs(point[0]) <= 90);
    this.dots.clearLayers();
    const style = { radius: 2.5, stroke: false, fillColor: "#0b5fa5", fillOpacity: 0.5, interactive: false };
    for (const point of this.#points) this.dots.addLayer(L.circleMarker(point, style));
  }

  #showBox(box) {
    if (!isWhole(box)) {
      this.outline.remove();
      this.status.textContent = this.#points.length ? "No box is declared." : "The next step shows your records here.";
      return;
    }
    this.outline.setBounds(corners(box)).addTo(this.map);
    const inside = this.#points.filter((point) => this.outline.getBounds().contains(point)).length;
    const share = Math.floor((100 * inside) / this.#points.length);
    const holds = this.#points.length && !this.button.hidden ? ` It holds ${share}% of the dots.` : "";
    this.status.textContent = `Latitude ${box[0].join(" to ")}, longitude ${box[1].join(" to ")}.${holds}`;
  }

  #boxTo(event) {
    const end = this.map.mouseEventToLatLng(event);
    return [rounded([this.#start.lat, end.lat], 90), rounded([this.#start.lng, end.lng], 180)];
  }

  #setDrawing(isDrawing) {
    this.#start = undefined;
    this.element.classList.toggle("drawing", isDrawing);
    this.button.setAttribute("aria-pressed", isDrawing);
    this.map.dragging[isDrawing ? "disable" : "enable"]();
    if (isDrawing) this.status.textContent = "Drag from one corner to the opposite one.";
  }
}

// The minimum and the maximum that a column's part of the form holds.
export const boundInputs = (column) => [...column.querySelectorAll(":is(.field-minimum, .field-maximum) input")];
export const typedBounds = (column) => boundInputs(column).map((input) => parseFloat(input.value.replace(",", ".")));
export const columnNamed = (name) => document.querySelector(`[data-column="${CSS.escape(name)}"]`);
