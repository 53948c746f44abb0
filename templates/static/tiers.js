// An offer is a link to its quote. With script, it fills in ε instead, which keeps what else was typed.

export function chooseTiers(form) {
  const { epsilon } = form.elements;
  document.getElementById("tiers")?.addEventListener("click", (event) => {
    const tier = event.target.closest("[data-epsilon]");
    if (!tier || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    epsilon.value = tier.dataset.epsilon;
    epsilon.dispatchEvent(new Event("input", { bubbles: true }));
  });
}

export function followTiers(page) {
  const tiers = document.getElementById("tiers");
  if (!tiers) return;
  const focused = document.activeElement.dataset.epsilon;
  tiers.replaceChildren(...page.getElementById("tiers").childNodes);
  if (focused) tiers.querySelector(`[data-epsilon="${focused}"]`)?.focus({ preventScroll: true });
}
