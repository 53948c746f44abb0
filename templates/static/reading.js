// How far a worker has read the provider's file.

const panel = document.querySelector("[data-progress]");
const bar = panel.querySelector("progress");
const status = panel.querySelector("[role=status]");

function show(share) {
  if (share === null || share === 1) bar.removeAttribute("value");
  else bar.value = share;
  if (share === null) status.textContent = "Starting…";
  else if (share === 1) status.textContent = "The whole file is read. Putting each person's rows together…";
  else status.textContent = `${Math.round(share * 100)}% of the file is read.`;
}

async function poll() {
  try {
    const response = await fetch(panel.dataset.progress, { redirect: "manual" });
    if (response.status >= 500) throw new Error(response.statusText);
    const state = response.ok ? await response.json() : {}; // else signed out, or discarded: the page will say
    if (!state.working) return location.reload();
    show(state.share);
  } catch {
    status.textContent = "The server is not answering. Trying again…";
  }
  setTimeout(poll, 700);
}

setTimeout(poll, 300);
