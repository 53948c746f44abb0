// The zones of a release: their shapes, names and shading.

import { crossings, ringsOf } from "../../map/ground.js";
import { Shades } from "../../map/shades.js";
import { whole } from "../../map/text.js";

const UNSHADED = "#fbfaf7";
const SPILL = 1.3; // how much wider than its hexagon a number may be
const LEAST_NUMBERED = 40; // pixels across a hexagon
const IN_VIEW = 0.03; // of the busiest zone's people; the first view holds those with more

export const interval = ([, low, high]) => `${whole(low)} to ${whole(high)}`;
export const isClear = (figures) => figures?.[1] > 0;

export class Zones {
  constructor(map, features, areHexagons, times) {
    Object.assign(this, { map, areHexagons, times });
    features.forEach((feature, zone) => (feature.id = zone));
    // A zone inside another has its own records, so it must lie on top.
    const extents = features.map((feature) => (areHexagons ? 0 : extentOf(map.shapes(feature).getBounds())));
    const stacked = features.toSorted((a, b) => extents[b.id] - extents[a.id]);
    this.layer = map.shapes(stacked, { pane: "shading", smoothFactor: 0.5 }).addTo(map.leaflet);
    this.shapes = this.layer.getLayers().sort((a, b) => a.feature.id - b.feature.id);
    this.middles = this.shapes.map(middleOf);
    this.chosen = L.polygon([], { color: "#111", weight: 2.5, fill: false, interactive: false }).addTo(map.leaflet);
    const ever = times[0].people;
    this.busiest = [...this.shapes.keys()].sort((a, b) => ever[b][0] - ever[a][0]);
    this.labels = areHexagons ? [] : shortNames(features.map(({ properties }) => String(properties.name)));
    if (areHexagons) this.busiest.forEach((zone, rank) => (this.labels[zone] = String(rank + 1)));
    const named = this.busiest.filter((zone) => !areHexagons || isClear(ever[zone]));
    const busy = named.filter((zone) => isClear(ever[zone]) && ever[zone][0] >= IN_VIEW * ever[named[0]][0]);
    const inView = busy.length ? busy : named;
    map.lookAt(inView.reduce((all, zone) => all.extend(this.shapes[zone].getBounds()), L.latLngBounds([])));
    map.labels.set("zone", () => named.map((zone) => this.#label(zone)));
  }

  // An H3 index cannot be found on a map, so hexagons are numbered from the busiest.
  name(zone) {
    if (!this.shapes[zone]) return "Outside every zone";
    if (!this.areHexagons) return String(this.shapes[zone].feature.properties.name);
    const { at, bounds } = this.middles[zone];
    return `Hexagon ${this.labels[zone]}${this.map.ground.near(at, at.distanceTo(bounds.getNorthEast()) / 2)}`;
  }

  // With what the files call it.
  fullName(zone) {
    return this.name(zone) + (this.areHexagons && this.shapes[zone] ? ` (${this.shapes[zone].feature.properties.name})` : "");
  }

  // People do not add up over hours, so a whole day is shaded as all time is.
  peopleAt(time) {
    return (time.is_band ? time : this.times[0]).people;
  }

  describe(zone, time) {
    const [figures, ever] = [this.peopleAt(time)[zone], this.times[0].people[zone]];
    const told = (each) => `${whole(each[0])} people (${interval(each)})`;
    if (!figures) return `Too few people to split by hours. About ${told(ever)} were ever seen here.`;
    return `About ${told(figures)} were ${time.is_band ? "seen here in these hours" : "ever seen here"}.`;
  }

  shade(time) {
    const alike = time.is_band ? this.times.filter((each) => each.is_band) : [this.times[0]];
    const clear = alike.flatMap(({ people }) => this.shapes.map((_, zone) => people[zone]).filter(isClear));
    const counts = clear.map(([estimate]) => Math.max(estimate, 1)).sort((a, b) => a - b);
    const shades = new Shades(counts[0], counts[Math.floor(0.97 * counts.length)]);
    const unit = time.is_band ? "People seen in the zone in these hours, on one scale for all hours" : "People ever seen in the zone";
    shades.showLegend(unit, whole, [[UNSHADED, "Too few"]]);
    const people = this.peopleAt(time);
    this.layer.setStyle(({ id }) => {
      if (isClear(people[id])) return { fillColor: shades.colour(Math.max(people[id][0], 1)), fillOpacity: 1, color: "#fff", weight: 0.7 };
      return { fillColor: UNSHADED, fillOpacity: this.areHexagons ? 0 : 1, color: "#6b5b50", weight: this.areHexagons ? 0.1 : 0.6 };
    });
  }

  outline(zone) {
    this.chosen.setLatLngs(this.shapes[zone] ? ringsOf(this.shapes[zone]) : []);
    if (this.shapes[zone] && !this.map.leaflet.getBounds().contains(this.middles[zone].at)) this.map.leaflet.panTo(this.middles[zone].at);
  }

  #label(zone) {
    const { at, bounds } = this.middles[zone];
    const [west, east] = [bounds.getSouthWest(), bounds.getNorthEast()].map((corner) => this.map.leaflet.project(corner).x);
    const label = { text: this.labels[zone], at };
    if (this.areHexagons) return { ...label, widest: east - west < LEAST_NUMBERED ? 0 : SPILL * (east - west) };
    // The busiest districts are often the smallest, so only a blank one must hold its name.
    return { ...label, widest: isClear(this.times[0].people[zone]) ? Infinity : east - west };
  }
}

const extentOf = (bounds) => (bounds.getNorth() - bounds.getSouth()) * (bounds.getEast() - bounds.getWest());

// A point that lies in the zone, whatever its holes and islands: the middle of the widest stretch across its largest part.
function middleOf(shape) {
  const rings = ringsOf(shape);
  const bounds = rings.map((ring) => L.latLngBounds(ring)).reduce((a, b) => (extentOf(b) > extentOf(a) ? b : a));
  const { lat } = bounds.getCenter();
  const edges = crossings(rings, lat);
  let [west, east] = edges;
  for (let at = 2; at < edges.length; at += 2) {
    if (edges[at + 1] - edges[at] > east - west) [west, east] = edges.slice(at, at + 2);
  }
  return { at: edges.length ? L.latLng(lat, (west + east) / 2) : bounds.getCenter(), bounds };
}

// Without the words that every name has, such as "Community District", which would crowd the map and tell nothing.
function shortNames(names) {
  const words = names.map((name) => name.split(" "));
  const shared = words[0].filter((word) => words.every((each) => each.includes(word)));
  return words.map((each, zone) => each.filter((word) => !shared.includes(word)).join(" ") || names[zone]);
}
