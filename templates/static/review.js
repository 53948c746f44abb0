// The box on the review screen: as it was declared, or as it is suggested, which can still be drawn anew.

import { BoxMap, boundInputs, columnNamed, typedBounds } from "./box.js";

const axes = [...document.querySelectorAll("[data-axis]")].map(({ dataset }) => ({
  name: dataset.axis,
  column: columnNamed(dataset.axis),
  declared: [dataset.minimum, dataset.maximum].map(parseFloat),
}));
const map = new BoxMap(axes.every(({ column }) => column) ? fillIn : undefined);

function show() {
  const box = axes.map(({ column, declared }) => (column ? typedBounds(column) : declared));
  map.show(axes.map(({ name }) => name), box);
  const isOpen = axes.some(({ column }) => column);
  map.status.append(isOpen ? " To use this box, declare it below." : " Records outside it are dropped, and not shown.");
}

function fillIn(box) {
  axes.forEach(({ column }, axis) => {
    boundInputs(column).forEach((input, end) => (input.value = box[axis][end]));
    column.querySelector(".field-declare input").checked = true;
  });
  show();
}

for (const { column } of axes) column?.addEventListener("change", show);
show();
