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

// A page that reloaded on a timer would interrupt a screen reader, so it does only when its state has changed.
const stateOf = (page) => page.querySelector('meta[name="waiting"]')?.content;

async function reloadOnChange() {
  const answer = await fetch(location.href).catch(() => null);
  const page = answer?.ok && new DOMParser().parseFromString(await answer.text(), "text/html");
  if (page && stateOf(page) !== stateOf(document)) location.reload();
  else setTimeout(reloadOnChange, 2000);
}

if (stateOf(document)) setTimeout(reloadOnChange, 1000);
