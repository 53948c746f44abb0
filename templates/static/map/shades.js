// Classes of colour at round figures, and their legend.

import { element } from "./text.js";

const COLOURS = ["#fce9a9", "#fad079", "#f7ad55", "#f08444", "#d9503c", "#a82848", "#641450"];
const ROUND = [1, 1.5, 2, 3, 4, 5, 6, 8, 10];

export function roundedDown(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return Number((power * (ROUND.findLast((digit) => digit * power <= value * 1.000001) ?? 1)).toPrecision(2));
}

export class Shades {
  // The first class starts at `bottom` and the last at `top`, with about even ratios between.
  constructor(bottom, top) {
    const ratio = Math.max(top / bottom, 1) ** (1 / (COLOURS.length - 1));
    const steps = COLOURS.map((_, step) => roundedDown(bottom * ratio ** step));
    this.steps = [...new Set(steps)].filter((step) => step > 0 && step < Infinity);
  }

  // Nothing, below the first class.
  colour(value) {
    const step = this.steps.findLastIndex((least) => value >= least);
    return COLOURS[step < 0 ? step : Math.round(((step + 1) * COLOURS.length) / this.steps.length) - 1];
  }

  showLegend(unit, spell, others = []) {
    const classes = this.steps.map((least) => [this.colour(least), spell(least)]);
    if (classes.length) classes.at(-1)[1] += "+";
    const scale = element("div", "scale");
    for (const [colour, text] of [...others, ...classes]) {
      const swatch = element("i", "");
      swatch.style.background = colour;
      scale.appendChild(element("span", "", text)).prepend(swatch);
    }
    document.querySelector(".legend .shades").replaceChildren(element("strong", "", unit), scale);
  }
}
