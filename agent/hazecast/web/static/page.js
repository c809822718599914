// Keeps the page up to date, and says so loudly when it cannot.
"use strict";

const PATIENCE = 8000; // milliseconds
const lost = document.getElementById("lost");
let answered = new Date();
let shown = null;
let timer;

function showLost(isLost) {
  lost.querySelector("time").textContent = answered.toLocaleString();
  lost.hidden = !isLost;
  document.body.classList.toggle("frozen", isLost);
  document.querySelector(".live").textContent = isLost ? "Frozen" : "Updating";
  if (isLost) document.title = "Not answering · Hazecast";
}

// Changes only what differs, so that the keyboard's focus and selected text stay where they are.
function update(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeName !== fresh.nodeName || node.nodeType !== Node.ELEMENT_NODE) return node.replaceWith(fresh);
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) node.setAttribute(name, value);
  const children = [...node.childNodes];
  const wanted = [...fresh.childNodes];
  wanted.forEach((child, place) => (children[place] ? update(children[place], child) : node.append(child)));
  children.slice(wanted.length).forEach((child) => child.remove());
}

// A banner may push a link down, and stations change places, so the focus follows the link's address.
function keepingFocus(change) {
  const address = document.activeElement.closest("main a")?.getAttribute("href");
  change();
  if (address && document.activeElement.getAttribute("href") !== address) {
    document.querySelector(`main a[href="${CSS.escape(address)}"]`)?.focus({ preventScroll: true });
  }
}

async function refresh() {
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE) });
    const text = await response.text();
    if (text !== shown) {
      const page = new DOMParser().parseFromString(text, "text/html");
      const main = page.querySelector("main[data-refresh]");
      if (!main) throw new Error("something else answered, such as a proxy");
      keepingFocus(() => update(document.querySelector("main"), main));
      document.title = page.title;
      shown = text;
    }
    answered = new Date();
    showLost(false);
  } catch {
    shown = null;
    showLost(true);
  }
  refreshLater();
}

function refreshLater() {
  clearTimeout(timer);
  const seconds = document.hidden ? 60 : Number(document.querySelector("main").dataset.refresh);
  timer = setTimeout(refresh, 1000 * seconds);
}

document.addEventListener("visibilitychange", () => document.hidden || refresh());
refreshLater();
