// The columns screen follows the provider's choices: which columns matter, the box, and what listing will cost.

import { BoxMap, boundInputs, columnNamed, typedBounds } from "./box.js";

const form = document.querySelector("form.schema");
const columns = [...form.querySelectorAll("[data-column]")];
const choice = (column, name) => column.querySelector(`.field-${name} select`);
const isDeclared = (column) => choice(column, "domain").value === "declare";
const axes = () => [form.elements.latitude.value, form.elements.longitude.value];
const isTrips = () => form.elements.is_trips.checked;
let map;

function markColumns() {
  const isMobility = form.elements.is_mobility.checked;
  const asked = isTrips() ? "[data-type]" : "[data-type]:not([data-end])";
  const roles = isMobility ? [...form.querySelectorAll(asked)] : [];
  for (const column of columns) {
    const isPerson = column.dataset.person === form.elements.person.value;
    const role = roles.find((each) => each.value === column.dataset.column);
    if (role) choice(column, "type").value = role.dataset.type;
    // What was taken for the person's id is no column to publish.
    if (column.matches(".person") && !isPerson) column.querySelector(".keep input").checked = false;
    column.classList.toggle("person", isPerson);
    column.classList.toggle("role", Boolean(role));
    column.classList.toggle("end", Boolean(role?.matches("[data-end]")));
    column.classList.toggle("unused", isMobility && !role && !isPerson);
  }
}

function showBox() {
  const hasAxes = form.elements.is_mobility.checked && axes().every(Boolean);
  form.querySelector(".frame").hidden = !hasAxes;
  if (!hasAxes) return;
  map ??= new BoxMap(declareBox);
  const ends = isTrips() ? [form.elements.end_latitude.value, form.elements.end_longitude.value] : [];
  map.show([...axes(), ...ends], axes().map(columnNamed).map((column) => (isDeclared(column) ? typedBounds(column) : [])));
}

function declareBox(box) {
  axes().map(columnNamed).forEach((column, axis) => {
    choice(column, "domain").value = "declare";
    boundInputs(column).forEach((input, end) => (input.value = box[axis][end]));
  });
  refresh();
}

function needsFinding(column) {
  const type = choice(column, "type").value;
  const hasBounds = type !== "string" && !column.matches(".coded");
  return type !== "boolean" && (!isDeclared(column) || (hasBounds && boundInputs(column).some((end) => !end.value)));
}

function showCost() {
  const kept = columns.filter((column) => column.matches(":not(.person, .unused, .end):is(.role, :has(.keep :checked))"));
  const found = kept.filter(needsFinding);
  const names = (some) => some.map((column) => column.dataset.column).join(", ") || "none";
  const cost = form.querySelector(".cost");
  cost.hidden = false;
  cost.textContent =
    `Published as you declare them: ${names(kept.filter((column) => !found.includes(column)))}.\n` +
    `Found privately: ${names(found)}.\n` +
    `Listing will take at most ${cost.dataset.shares.split(" ")[found.length]} of the budget, with a noisy count of the people.`;
}

function refresh() {
  markColumns();
  showBox();
  showCost();
}

form.addEventListener("change", refresh);
refresh();
