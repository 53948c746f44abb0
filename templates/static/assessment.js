const printButton = document.querySelector("[data-print]");
printButton.hidden = false;
printButton.addEventListener("click", () => print());

// Paper cannot be unfolded, and a dark scheme would print pale text on white.
addEventListener("beforeprint", () => {
  for (const folded of document.querySelectorAll("main details")) folded.open = true;
  document.documentElement.dataset.theme = "light";
});
addEventListener("afterprint", () => delete document.documentElement.dataset.theme);
