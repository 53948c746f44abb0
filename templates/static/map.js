// What every release's map shares. The page makes the element with the `release_map` tag.

import { drawGraticule } from "./map/graticule.js";
import { Ground } from "./map/ground.js";
import { Labels } from "./map/labels.js";
import { Probe } from "./map/probe.js";
import { addBackground } from "./map/streets.js";

const MARGIN = 16; // pixels, for a label at the edge of the box
const PANES = { land: 250, shading: 350, labels: 450 }; // streets are at 200, and lines at 400

export class ReleaseMap {
  #view;

  static async open() {
    const element = document.querySelector(".map");
    return new ReleaseMap(element, element.dataset.ground ? await fetchJson(element.dataset.ground) : { features: [] });
  }

  constructor(element, ground) {
    const [south, west, north, east] = element.dataset.box.split(",").map(Number);
    this.box = this.#view = L.latLngBounds([south, west], [north, east]);
    const moves = { zoomSnap: 0.25, maxZoom: 18, scrollWheelZoom: false, zoomAnimation: false, keyboardPanDelta: 20 };
    this.leaflet = L.map(element, { preferCanvas: true, ...moves }).on("resize", () => this.#fit());
    for (const [name, zIndex] of Object.entries(PANES)) this.leaflet.createPane(name).style.zIndex = zIndex;
    this.#fit();
    addBackground(this.leaflet);
    this.probe = new Probe(this.leaflet);
    this.labels = new Labels(this.leaflet);
    this.ground = new Ground(this, ground.features);
    drawGraticule(this);
    if (this.ground.outline) this.lookAt(this.ground.outline.getBounds());
  }

  // A map runs on past 180°, where a release's points begin again at -180°.
  point(lat, lng) {
    return L.latLng(lat, this.box.getEast() > 180 && lng < this.box.getCenter().lng - 180 ? lng + 360 : lng);
  }

  shapes(features, options) {
    return L.geoJSON(features, { coordsToLatLng: ([lng, lat]) => this.point(lat, lng), interactive: false, ...options });
  }

  // Only at the part in the box, since no record lies beyond it.
  lookAt(bounds) {
    if (!bounds.isValid() || !bounds.overlaps(this.box)) return;
    const inner = (pick, side) => pick(bounds[side](), this.box[side]());
    const southWest = [inner(Math.max, "getSouth"), inner(Math.max, "getWest")];
    this.#view = L.latLngBounds(southWest, [inner(Math.min, "getNorth"), inner(Math.min, "getEast")]);
    this.#fit();
  }

  #fit() {
    this.leaflet.fitBounds(this.#view, { padding: [MARGIN, MARGIN], animate: false });
  }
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

export const fetchJson = async (url) => JSON.parse(await fetchText(url));
