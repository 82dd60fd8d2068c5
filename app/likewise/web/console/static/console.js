// Small comforts. Every page works without this script, as it does without the others.
"use strict";

// Long enough for any answer. After it, a form whose request was given up can be sent again.
const SENDING_MS = 15000;
const formsInFlight = new Set();

function showCopyButtons() {
  if (navigator.clipboard) document.querySelectorAll("[data-copy]").forEach((button) => (button.hidden = false));
}

document.addEventListener("click", async (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.confirm && button.form.checkValidity() && !confirm(button.dataset.confirm)) event.preventDefault();
  if (button && "copy" in button.dataset) {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
  }
});

// The second click of a double click sends nothing.
addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (formsInFlight.has(form)) return event.preventDefault();
  formsInFlight.add(form);
  setTimeout(() => formsInFlight.delete(form), SENDING_MS);
});
addEventListener("pageshow", () => formsInFlight.clear());
document.addEventListener("refreshed", showCopyButtons);

// A page that a form gave back would otherwise send that form again on reload.
history.replaceState(null, "");
document.getElementById("error")?.focus();
showCopyButtons();
const current = document.querySelector(".node.current");
current?.closest(".scroll").scrollBy(current.getBoundingClientRect().x + 56 - innerWidth / 2, 0);
