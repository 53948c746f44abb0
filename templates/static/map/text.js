// How maps spell things.

// Leaflet reads a string as HTML, so text goes to it in an element.
export const element = (tag, className, textContent = "") =>
  Object.assign(document.createElement(tag), { className, textContent });

export const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
export const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 }).format;
export const percent = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 }).format;
export const clock = (hour) => `${String(hour).padStart(2, "0")}:00`;

export function place(point) {
  const { lat, lng } = L.latLng(point).wrap();
  return `${lat.toFixed(3)}, ${lng.toFixed(3)}`;
}

export function fillTable(table, rows) {
  table.tBodies[0].replaceChildren();
  for (const texts of rows) {
    const row = table.tBodies[0].insertRow();
    for (const text of texts) row.insertCell().textContent = text;
  }
}
