// The rows of an option follow those that the server drew, and long lists of tick boxes can be searched.

const FEW_BOXES = 12;

// A control that stays is left in place, so that it keeps the focus and what is being typed in it.
export function followRows(form, fresh) {
  for (const rows of form.querySelectorAll("[data-rows]")) {
    const wanted = [...fresh.querySelector(`#${rows.id}`).children];
    for (const [at, row] of wanted.entries()) {
      const shown = rows.children[at];
      if (!shown) rows.append(row.cloneNode(true));
      else if (shown.dataset.chosen !== row.dataset.chosen) {
        shown.dataset.chosen = row.dataset.chosen;
        for (const control of [...shown.children].slice(1)) control.remove();
        shown.append(...[...row.cloneNode(true).children].slice(1));
      }
    }
    for (const surplus of [...rows.children].slice(wanted.length)) {
      if (surplus.contains(document.activeElement)) rows.children[wanted.length - 1].querySelector("select").focus();
      surplus.remove();
    }
  }
  addFinders(form);
}

export function addFinders(form) {
  for (const fieldset of form.querySelectorAll("fieldset:not(:has(fieldset, [data-finder]))")) {
    const boxes = [...fieldset.querySelectorAll("[type=checkbox]")];
    if (boxes.length <= FEW_BOXES) continue;
    const legend = fieldset.querySelector("legend");
    const finder = document.createElement("input");
    finder.type = "search";
    finder.dataset.finder = "";
    finder.placeholder = finder.ariaLabel = `Search these ${boxes.length.toLocaleString("en")}`;
    finder.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
    finder.addEventListener("input", (event) => {
      event.stopPropagation(); // the order has not changed
      const sought = finder.value.trim().toLowerCase();
      for (const box of boxes) {
        box.closest("div").hidden = !box.checked && !box.parentElement.textContent.toLowerCase().includes(sought);
      }
    });
    legend.after(finder);
  }
}
