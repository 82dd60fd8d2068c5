// The trial form changes without a new page, and is kept through a reload or an ended session. The server draws it
// either way, so all of it also works without this script.
"use strict";
{
  const editor = document.getElementById("trial-editor");
  const kept = `trial ${document.body.dataset.person} ${location.pathname}`;
  let busy = false;

  const entered = () => [...editor.querySelectorAll(":is(input, textarea, select)[name]")].map((each) => [each.name, each.value]);
  const keep = () => sessionStorage.setItem(kept, JSON.stringify(entered()));

  // Whether the server gave the form that `action` makes of `fields`.
  async function redraw(action, fields) {
    const csrf = editor.closest("form").elements.csrf.value;
    const body = new URLSearchParams([["csrf", csrf], ["action", action], ...fields]);
    const before = JSON.stringify(entered());
    const text = await fetch(location.pathname, { method: "POST", body }).then((reply) => reply.text(), () => "");
    const fresh = new DOMParser().parseFromString(text, "text/html").getElementById("trial-editor");
    if (!fresh) return false;
    // What was typed while the answer was on its way must not be lost.
    if (JSON.stringify(entered()) !== before) return redraw(action, entered());
    editor.replaceChildren(...fresh.childNodes);
    keep();
    return true;
  }

  function moveFocus() {
    const anchor = editor.querySelector("#trial-focus");
    const controls = [...editor.querySelectorAll("input, textarea, select, button")].filter((each) => each.checkVisibility());
    const next = controls.find((each) => anchor?.compareDocumentPosition(each) & Node.DOCUMENT_POSITION_FOLLOWING);
    (editor.querySelector("[aria-invalid]") ?? editor.querySelector("#error") ?? next)?.focus();
  }

  // If that fails, the form is sent as usual, and the page that comes back says why.
  async function change(action, button) {
    if (busy) return;
    busy = true;
    const redrawn = await redraw(action, entered());
    busy = false;
    if (redrawn) moveFocus();
    else if (button) button.form.requestSubmit(button);
  }

  if (editor) {
    const draft = sessionStorage.getItem(kept);
    if ("posted" in document.body.dataset) keep();
    else if (draft && draft !== JSON.stringify(entered())) redraw("trial_show", JSON.parse(draft));

    editor.addEventListener("input", keep);
    editor.addEventListener("change", ({ target }) => {
      if (target.matches("[data-reshapes]")) change(`trial_show ${target.id}`);
    });
    editor.addEventListener("click", (event) => {
      const button = event.target.closest("button");
      if (!button || ["trial_run", "trial_anyway"].includes(button.value)) return;
      event.preventDefault();
      if (event.detail < 2) change(button.value, button);
    });
    editor.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
      event.preventDefault();
      editor.querySelector("[value=trial_run]").click();
    });
    document.addEventListener("click", ({ target }) => {
      if (target.matches("[data-discard]")) sessionStorage.removeItem(kept);
    }, { capture: true });
  }
}
