// Keeps the parts of a page that are marked data-live up to date, and says so when it cannot.
//   data-live           The element, found by its id, is made like the one that the server would send now.
//   data-live-from      The address to read, where it is not the page's own.
//   data-pinned         Never updated: a digest stays the one that the person has read.
"use strict";
{
  const REFRESH_MS = 2000;
  const PATIENCE_MS = 10000;
  const FIELDS = "input:not([type=hidden]), textarea, select";

  const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;

  // Two nodes with one key are the same thing. A link, a button or a box is never turned into another.
  function key(node) {
    if (!isElement(node)) return node.nodeName;
    if (node.id) return `${node.nodeName}#${node.id}`;
    const within = node.querySelector("[data-pinned]") ?? node.querySelector(FIELDS);
    const field = node.matches(`${FIELDS}, button, input`) ? node : within;
    if (!field) return `${node.nodeName} ${node.getAttribute("href")}`;
    const chosenByValue = field.matches("button, [type=checkbox], [type=radio]");
    return `${node.nodeName} ${field.name} ${chosenByValue ? field.value : ""}`;
  }

  function updateAttributes(node, fresh) {
    const theirs = node.matches(FIELDS) ? ["value", "checked"] : ["open"];
    for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (theirs.includes(name) || value === node.getAttribute(name)) continue;
      if (value === null) node.removeAttribute(name);
      else node.setAttribute(name, value);
    }
  }

  function updateChildren(node, fresh) {
    const unused = Map.groupBy(node.childNodes, key);
    const pairs = [...fresh.childNodes].map((wanted) => [unused.get(key(wanted))?.shift(), wanted]);
    [...unused.values()].flat().forEach((child) => child.remove());
    let next = node.firstChild;
    for (const [shown, wanted] of pairs) {
      // Moving an element takes the focus from it, so text and new nodes are placed around the elements that stay.
      if (shown && isElement(shown)) {
        while (next !== shown && next && !isElement(next)) next = next.nextSibling;
      }
      if (shown && shown === next) next = next.nextSibling;
      else node.insertBefore(shown ?? wanted, next);
      if (shown) update(shown, wanted);
    }
  }

  // Changes only what differs, so that focus, scrolling, typed text and a click in progress all survive.
  function update(node, fresh) {
    if (node.isEqualNode(fresh)) return;
    if (!isElement(node)) return void (node.data = fresh.data);
    if (node.matches("[data-pinned], [data-copy]")) return;
    updateAttributes(node, fresh);
    if (!node.matches("textarea, select")) updateChildren(node, fresh);
  }

  // The page as the server has it now, or else why that cannot be had.
  async function fetchPage() {
    try {
      const address = document.querySelector("[data-live-from]")?.dataset.liveFrom ?? location.href;
      const reply = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
      if (reply.status === 401) return { trouble: "signed-out" };
      if (!reply.ok) return { trouble: "refused" };
      return { page: new DOMParser().parseFromString(await reply.text(), "text/html") };
    } catch {
      return { trouble: "no-answer" };
    }
  }

  async function refresh() {
    if (document.hidden || !document.querySelector("[data-live]")) return;
    const { page, trouble } = await fetchPage();
    const banner = document.getElementById("stale");
    banner.hidden = !trouble;
    banner.querySelectorAll("[data-trouble]").forEach((why) => (why.hidden = why.dataset.trouble !== trouble));
    if (trouble) return;
    for (const part of document.querySelectorAll("[data-live]:not([data-live] *), #read-at, #stale-since")) {
      const fresh = page.getElementById(part.id);
      if (fresh) update(part, fresh);
    }
    document.dispatchEvent(new Event("refreshed"));
  }

  async function keepRefreshing() {
    try {
      await refresh();
    } finally {
      setTimeout(keepRefreshing, REFRESH_MS);
    }
  }

  setTimeout(keepRefreshing, REFRESH_MS / 2);
}
