// Conveniences only: every page works without them.

document.addEventListener("submit", (event) => {
  const form = event.target;
  const question = form.dataset.confirm;
  if (form.dataset.sent || (question && !confirm(question))) {
    event.preventDefault();
  } else if (form.method === "post") {
    form.dataset.sent = "yes";
    event.submitter?.setAttribute("aria-busy", "true");
  }
});

addEventListener("pageshow", () => {
  for (const form of document.forms) delete form.dataset.sent;
  document.querySelector("button[aria-busy]")?.removeAttribute("aria-busy");
});

document.querySelector("[data-quote]")?.addEventListener("input", () => {
  document.querySelector("[data-stale]")?.removeAttribute("hidden");
  document.querySelector("#quote button")?.setAttribute("disabled", "");
});

const schema = document.querySelector("form.schema");
if (schema) {
  const markColumns = () => {
    const isMobility = schema.elements.is_mobility.checked;
    const roles = isMobility ? [...schema.querySelectorAll("[data-type]")] : [];
    for (const column of schema.querySelectorAll("[data-column]")) {
      const isPerson = column.dataset.person === schema.elements.person.value;
      const role = roles.find((choice) => choice.value === column.dataset.column);
      if (role) column.querySelector(".field-type select").value = role.dataset.type;
      column.classList.toggle("person", isPerson);
      column.classList.toggle("role", Boolean(role));
      column.classList.toggle("unused", isMobility && !role && !isPerson);
    }
  };
  schema.addEventListener("change", markColumns);
  markColumns();
}
