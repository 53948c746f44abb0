// The scale bar, and the street background. No tile is asked for until the viewer turns it on.

import { element } from "./text.js";

export function addBackground(map) {
  map.attributionControl.setPrefix(false);
  L.control.scale().addTo(map);
  const offer = document.querySelector(".streets");
  if (!offer) return;
  const { tiles, attribution, licence } = offer.dataset;
  const credit = element(licence ? "a" : "span", "", attribution);
  if (licence) Object.assign(credit, { href: licence, target: "_blank", rel: "noreferrer" });
  // OpenStreetMap refuses a request with no referrer. The origin tells nothing of which release is open.
  const layer = L.tileLayer(tiles, { attribution: credit.outerHTML, referrerPolicy: "origin" });
  const [toggle, failure] = [offer.querySelector("input"), offer.querySelector("[data-failure]")];
  let hasTiles = false;
  const showState = () => map.getContainer().classList.toggle("with-streets", toggle.checked && hasTiles);
  layer.on("tileload", () => showState((hasTiles = true)));
  layer.on("load", () => (failure.hidden = hasTiles || !toggle.checked));
  toggle.addEventListener("change", () => {
    failure.hidden = true;
    if (toggle.checked) layer.addTo(map);
    else layer.remove();
    showState();
  });
  toggle.disabled = false;
}
