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

const person = document.querySelector(".schema [name=person]");
if (person) {
  const markPerson = () => {
    for (const column of document.querySelectorAll("[data-person]")) {
      column.classList.toggle("person", column.dataset.person === person.value);
    }
  };
  person.addEventListener("change", markPerson);
  markPerson();
}
