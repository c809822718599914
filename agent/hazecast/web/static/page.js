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
  document.querySelector(".live").textContent = isLost ? "Frozen" : "Live";
  if (isLost) document.title = "Not answering · Hazecast";
}

async function refresh() {
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE) });
    const text = await response.text();
    if (text !== shown) {
      const page = new DOMParser().parseFromString(text, "text/html");
      const main = page.querySelector("main[data-refresh]");
      if (!main) throw new Error("something else answered, such as a proxy");
      document.querySelector("main").replaceWith(main);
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
