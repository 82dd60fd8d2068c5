// Keeps the ticks of a batch in this tab while the person pages, filters, reads a review or signs in again.
// Without it the form carries them from page to page.
"use strict";
{
  const key = `ticked ${document.body.dataset.person}`;
  const form = document.getElementById("batch");
  const boxes = () => [...document.querySelectorAll("input[type=checkbox][name=_review]")];
  const pageBox = () => document.querySelector("#tick-page input");
  let ticked;

  function show() {
    sessionStorage.setItem(key, JSON.stringify([...ticked]));
    const here = boxes();
    here.forEach((box) => (box.checked = ticked.has(box.value)));
    const elsewhere = [...ticked].filter((value) => !here.some((box) => box.value === value));
    const hidden = (value) => Object.assign(document.createElement("input"), { type: "hidden", name: "_review", value });
    document.getElementById("elsewhere").replaceChildren(...elsewhere.map(hidden));

    let count = `${ticked.size.toLocaleString("en")} selected`;
    if (elsewhere.length) count += `, ${elsewhere.length.toLocaleString("en")} not on this page`;
    const label = document.getElementById("selected");
    if (label.textContent !== count) label.textContent = count;

    const checked = here.filter((box) => box.checked).length;
    if (pageBox()) {
      pageBox().hidden = !here.length;
      pageBox().checked = checked === here.length;
      pageBox().indeterminate = checked > 0 && checked < here.length;
    }
  }

  // A row that is shown without a box can no longer go in a batch.
  function dropRowsWithoutBox() {
    for (const value of ticked) {
      const row = document.getElementById(value.split(":")[0]);
      if (row && !row.querySelector("input")) ticked.delete(value);
    }
    show();
  }

  function recall() {
    ticked = new Set(JSON.parse(sessionStorage.getItem(key) ?? "[]"));
    dropRowsWithoutBox();
  }

  if (document.getElementById("outcome")) sessionStorage.removeItem(key);
  if (form) {
    // In answer to the form, the server says what is ticked.
    if ("posted" in document.body.dataset) sessionStorage.setItem(key, JSON.stringify(new FormData(form).getAll("_review")));
    recall();
    // The browser may put back the boxes as they were when the page was left.
    addEventListener("pageshow", () => setTimeout(recall));
    document.addEventListener("refreshed", dropRowsWithoutBox);
    document.addEventListener("change", ({ target }) => {
      const changed = target === pageBox() ? boxes() : boxes().filter((box) => box === target);
      changed.forEach((box) => (target.checked ? ticked.add(box.value) : ticked.delete(box.value)));
      show();
    });
    // A page that was reached by a link is one that the Back button can return to.
    document.addEventListener("click", (event) => {
      if (!event.target.matches(".pages button")) return;
      event.preventDefault();
      location.assign(event.target.formAction);
    });
  }
}
