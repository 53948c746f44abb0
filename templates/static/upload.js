// Sends the upload form with a progress bar. After an error, the chosen files move into the form that comes back.

const currentForm = () => document.querySelector("form.upload");
const size = (bytes) => (bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(2)} GB`);

function setSending(form, isSending) {
  form.querySelector(".sending").hidden = form.querySelector("[data-stop]").hidden = !isSending;
  form.querySelector("[data-failure]").hidden = true;
  form.querySelector(".actions button").disabled = isSending;
}

function fail(form, message) {
  setSending(form, false);
  Object.assign(form.querySelector("[data-failure]"), { textContent: message, hidden: false });
}

function showProgress(form, { loaded, total }) {
  const [bar, status] = form.querySelector(".sending").children;
  if (loaded < total) bar.value = loaded / total;
  else bar.removeAttribute("value");
  status.textContent = loaded < total ? `${size(loaded)} of ${size(total)} sent.` : "Sent. Storing the file…";
  form.querySelector("[data-stop]").hidden = loaded === total;
}

function showErrors(form, returned) {
  for (const input of form.querySelectorAll("[type=file]")) {
    const twin = returned.elements[input.name];
    twin.files = input.files;
    if (input.files.length) twin.closest("details")?.setAttribute("open", "");
  }
  returned.querySelector("[data-choose-again]")?.remove();
  form.replaceWith(returned);
  const wrong = returned.querySelector("[aria-invalid]");
  wrong?.focus();
  (wrong ?? returned).scrollIntoView({ block: wrong ? "center" : "start" });
}

function send(form) {
  const request = new XMLHttpRequest(); // fetch cannot tell how much it has sent
  request.open("POST", form.action);
  request.responseType = "document";
  request.upload.onprogress = (event) => showProgress(form, event);
  request.onabort = () => setSending(form, false);
  request.onerror = () => fail(form, "The connection broke during the upload. Check it, and upload again.");
  request.onload = () => {
    const returned = request.response?.querySelector("form.upload");
    const cause = request.response?.querySelector("main p")?.textContent ?? "Try again, or tell the operator.";
    if (returned) showErrors(form, document.importNode(returned, true));
    else if (request.status === 200) location.assign(request.responseURL);
    else fail(form, `The server did not take the upload (error ${request.status}). ${cause}`);
  };
  form.querySelector("[data-stop]").onclick = () => request.abort();
  request.send(new FormData(form));
  setSending(form, true);
}

const main = document.querySelector("main");

main.addEventListener("submit", (event) => {
  const form = currentForm();
  if (event.target !== form) return;
  event.preventDefault();
  event.stopPropagation(); // the guard against a second click would also stop a second try
  const { files, dataset } = form.elements.file;
  if (files[0].size > dataset.mostBytes) {
    fail(form, `The file has ${size(files[0].size)}, and the limit is ${size(dataset.mostBytes)}. Gzip it, or upload it in parts.`);
  } else {
    send(form);
  }
});

main.addEventListener("change", ({ target }) => {
  const consent = currentForm().elements.fresh_budget;
  if (target.name === "file" && consent) consent.checked = false; // it was given for another file
});

addEventListener("pageshow", ({ persisted }) => persisted && setSending(currentForm(), false));
