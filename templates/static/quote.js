// The quote follows the form. The server makes it, so it is the page that a browser without script would get.

import { addFinders, followRows } from "./rows.js";
import { chooseTiers, followTiers } from "./tiers.js";

const PAUSE_MS = 150;
const form = document.querySelector("[data-quote]");
const offer = document.getElementById("offer");
const slider = form.querySelector("[data-slider]");
const summary = form.querySelector("output"); // for a phone, where the quote is out of sight
const { epsilon, precision } = form.elements;
const choosers = [...form.querySelectorAll("[type=file]")];
const changedEarly = changedControls();
let timer, asking, purpose;

addFinders(form);
chooseTiers(form);

// The buyer gives one of the two, so the later one empties the other.
precision?.addEventListener("input", () => precision.value && (epsilon.value = ""));
for (const control of [epsilon, slider]) control?.addEventListener("input", () => control.value && (precision.value = ""));

if (slider) {
  // Each step is the same factor, from a hundredth of the largest order up to all of it.
  const follow = () => {
    slider.value = Math.log10(epsilon.value.replace(",", ".") / slider.dataset.slider || 1);
    slider.ariaValueText = epsilon.value;
  };
  slider.addEventListener("input", () => {
    const largest = Number(slider.dataset.slider);
    const rounded = Math.max(0.001, Number((largest * 10 ** slider.value).toPrecision(2)));
    slider.ariaValueText = epsilon.value = Number(slider.value) ? Math.min(largest, rounded) : largest;
  });
  epsilon.addEventListener("input", follow);
  epsilon.after(slider, summary);
  slider.hidden = summary.hidden = false;
  follow();
}

for (const chooser of choosers) {
  chooser.addEventListener("input", (event) => {
    const most = Number(chooser.dataset.mostBytes);
    const isTooLarge = chooser.files[0]?.size > most;
    chooser.setCustomValidity(isTooLarge ? `The file is larger than the limit of ${most / 2 ** 20} MiB.` : "");
    if (chooser.reportValidity()) return;
    chooser.value = "";
    event.stopPropagation();
  });
  chooser.addEventListener("blur", () => chooser.setCustomValidity(""));
}

form.addEventListener("input", () => {
  offer.classList.add("outdated");
  offer.querySelector("form button")?.setAttribute("disabled", "");
  asking?.abort();
  clearTimeout(timer);
  timer = setTimeout(refresh, PAUSE_MS);
});

// What the buyer chose before this script arrived is not in the quote yet.
for (const control of changedEarly) control.dispatchEvent(new Event("input", { bubbles: true }));

function changedControls() {
  const drawn = form.cloneNode(true);
  drawn.reset();
  const differs = (control, twin) => control.value !== twin.value || control.checked !== twin.checked;
  return [...form.elements].filter((control, at) => control.name && differs(control, drawn.elements[at]));
}

async function refresh() {
  const chosen = choosers.filter((chooser) => chooser.files.length);
  const body = new FormData(form);
  const asked = new URLSearchParams(body);
  for (const name of ["csrfmiddlewaretoken", "for-a-quote", ...choosers.map(({ name }) => name)]) asked.delete(name);
  asking = new AbortController();
  try {
    const answer = await fetch(`?${asked}`, { signal: asking.signal, ...(chosen.length && { method: "POST", body }) });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    show(page);
    for (const chooser of chosen) moveToMenu(chooser, page);
    history.replaceState(null, "", answer.url);
  } catch (error) {
    if (error.name !== "AbortError") offer.querySelector("[data-stale]").hidden = false;
  }
}

// A file is sent once. It is then a choice in its option's menu, which the address can hold.
function moveToMenu(chooser, page) {
  const menu = form.elements[chooser.dataset.for];
  const { value, children } = page.getElementById(menu.id);
  menu.replaceChildren(...children);
  menu.value = value;
  chooser.value = "";
}

function show(page) {
  purpose = offer.querySelector("[name=purpose]") ?? purpose; // what was typed outlasts each new quote
  offer.replaceChildren(...page.getElementById("offer").children);
  for (const field of offer.querySelectorAll("[name=purpose]")) field.value = purpose?.value ?? field.value;
  offer.classList.remove("outdated");
  for (const part of ["#repeat", "[data-room]"]) {
    document.querySelector(part)?.replaceChildren(...page.querySelector(part).childNodes);
  }
  const fresh = page.querySelector("[data-quote]");
  followRows(form, fresh);
  followTiers(page);
  if (slider) slider.dataset.slider = fresh.querySelector("[data-slider]")?.dataset.slider ?? slider.dataset.slider;
  summary?.replaceChildren(...(fresh.querySelector("output")?.childNodes ?? []));
  for (const error of form.querySelectorAll(".wrong, .error")) error.remove();
  for (const input of form.querySelectorAll("[aria-invalid]")) input.ariaInvalid = null;
  for (const { id } of fresh.querySelectorAll("[id][aria-invalid]")) document.getElementById(id).ariaInvalid = "true";
  form.prepend(...fresh.querySelectorAll(".error"));
  for (const error of fresh.querySelectorAll(".wrong")) {
    const row = document.getElementById(error.closest(".row")?.id);
    (row ?? form).getElementsByClassName(error.parentElement.className)[0].append(error);
  }
}
