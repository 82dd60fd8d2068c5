// Keeps what a person has typed into a page until the server has taken it: through a reload, an error page, an ended
// session, or an update that takes the field away. A draft lives in this tab's sessionStorage, by person and page.
"use strict";
{
  const FIELDS = "main form[method=post] :is(input, textarea, select)[name]:not([data-keeps-itself] *)";
  const person = document.body.dataset.person;
  // Pages that share a path tell their drafts apart with data-draft.
  const here = `draft ${person} ${location.pathname} ${document.querySelector("[data-draft]")?.dataset.draft ?? ""}`;
  const seen = new WeakSet();

  const isTick = (field) => field.type === "checkbox" || field.type === "radio";
  const load = (page) => JSON.parse(sessionStorage.getItem(page) ?? "{}");
  const store = (draft) => sessionStorage.setItem(here, JSON.stringify(draft));

  // Every field of the page, under a name that is its own although several may be sent under one.
  function fields() {
    const named = new Map();
    for (const field of document.querySelectorAll(FIELDS)) {
      let name = isTick(field) ? `${field.name}=${field.value}` : field.name;
      while (named.has(name)) name += "'";
      named.set(name, field);
    }
    return named;
  }

  function labelOf(field) {
    const label = field.labels?.[0]?.cloneNode(true);
    label?.querySelectorAll("textarea, select").forEach((inner) => inner.remove());
    return label?.textContent.trim() || field.ariaLabel || field.name;
  }

  function remember({ target }) {
    if (!target.matches(FIELDS)) return;
    const draft = load(here);
    for (const [name, field] of fields()) {
      if (field.name !== target.name || field.type === "hidden") continue;
      if (isTick(field)) draft[name] = { checked: field.checked };
      else if (field === target) draft[name] = { value: field.value, label: labelOf(field) };
    }
    store(draft);
  }

  const holds = (field, entry) => (isTick(field) ? field.checked === entry.checked : field.value === entry.value);

  // What is left of the draft that was sent to get this page. A form that succeeds redirects, or answers with a page
  // that holds only the text that it has not used.
  function settle(sent) {
    const redirected = performance.getEntriesByType("navigation")[0].redirectCount > 0;
    if (!redirected && !("posted" in document.body.dataset)) return;
    const [draft, shown] = [load(sent), fields()];
    sessionStorage.removeItem(sent);
    if (redirected) return;
    const refused = "refused" in document.body.dataset;
    const unused = ([name, entry]) => (shown.has(name) ? holds(shown.get(name), entry) : refused);
    store(Object.fromEntries(Object.entries(draft).filter(unused)));
  }

  // Fills the fields that are new on the page. Whether anything was put back.
  function restore() {
    const shown = new Map([...fields()].filter(([, field]) => !seen.has(field)));
    shown.forEach((field) => seen.add(field));
    let changed = false;
    for (const [name, entry] of Object.entries(load(here))) {
      const field = shown.get(name);
      if (!field || field.type === "hidden" || field.disabled || holds(field, entry)) continue;
      if (isTick(field)) field.checked = entry.checked;
      else field.value = entry.value;
      if (entry.checked || entry.value) {
        changed = true;
        for (let fold = field.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
      }
    }
    return changed;
  }

  // Text whose field the page no longer has is shown, to be copied.
  function showUnplaced() {
    const shown = fields();
    const unplaced = Object.entries(load(here)).filter(([name, { value }]) => value?.trim() && !shown.has(name));
    const notice = document.getElementById("unplaced");
    const list = notice.querySelector("dl");
    const texts = unplaced.flatMap(([, { label, value }]) => [["dt", label], ["dd", value]]);
    if (list.textContent !== texts.map(([, text]) => text).join("")) {
      list.replaceChildren(...texts.map(([tag, text]) => Object.assign(document.createElement(tag), { textContent: text })));
    }
    notice.hidden = !unplaced.length;
  }

  const sent = sessionStorage.getItem("sent");
  sessionStorage.removeItem("sent");
  // The sign-in and error pages have no person: whatever was sent to them was not taken.
  if (person !== undefined) {
    if (sent) settle(sent);
    document.getElementById("restored").hidden = !restore();
    showUnplaced();
    document.addEventListener("input", remember);
    document.addEventListener("refreshed", restore);
    document.addEventListener("refreshed", showUnplaced);
    document.addEventListener("submit", ({ target }) => {
      if (target.getAttribute("action") === "/sign-out") sessionStorage.clear();
      else if (target.getAttribute("method") === "post") sessionStorage.setItem("sent", here);
    });
    document.addEventListener("click", ({ target }) => {
      if (!target.matches("[data-discard]")) return;
      sessionStorage.removeItem(here);
      location.assign(location.pathname + location.search);
    });
  }
}
