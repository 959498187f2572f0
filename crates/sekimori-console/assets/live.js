// Keeps a list, an approval or an item current. A page with a decision on it is never replaced: it gets a notice instead.
"use strict";

const POLL_MS = 1500;
const TIMEOUT_MS = 10000;
// A list does not move under a pointer that was in use so recently.
const STILL_MS = 1000;

const main = document.getElementById("main");
// A "list" is always replaced: nothing is typed on it, and each of its buttons names its own row.
const holds = main.dataset.holds ?? "approval";
let seen = main.dataset.stamp;
let shownAt = Date.now();
let pointerUsedAt = 0;
// The notice for a page that could not be replaced.
let outdated = "";

function notify(kind) {
  const region = document.getElementById("notices");
  if (region.dataset.kind === kind) return;
  region.dataset.kind = kind;
  region.replaceChildren(kind && document.getElementById(`notice-${kind}`).content.cloneNode(true));
}

// Counts from the server's figure, so a wrong clock on this device does no harm.
function countDown() {
  const passed = Math.floor((Date.now() - shownAt) / 1000);
  const padded = (number) => String(number).padStart(2, "0");
  for (const time of main.querySelectorAll("[data-seconds]")) {
    const left = Math.max(0, time.dataset.seconds - passed);
    const [hours, minutes] = [Math.floor(left / 3600), Math.floor(left / 60) % 60];
    time.textContent = `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(left % 60)}`;
  }
}

function replace(page, fresh) {
  const focused = main.contains(document.activeElement) && document.activeElement;
  main.replaceChildren(...fresh.childNodes);
  Object.assign(main.dataset, fresh.dataset);
  document.title = page.title;
  shownAt = Date.now();
  document.dispatchEvent(new Event("replaced"));
  if (focused) (document.getElementById(focused.id) ?? main).focus({ preventScroll: true });
}

function update(page) {
  const fresh = page.getElementById("main");
  if (holds === "item" && main.querySelector("textarea, [data-decides]")) {
    // Its buttons stay: the server refuses a decision on an old revision, and gives the text back.
    outdated = "item";
  } else if (holds === "approval" && (outdated || main.querySelector("form") || fresh.querySelector("form"))) {
    outdated = fresh.querySelector(".stopped") && !main.querySelector(".stopped") ? "stopped" : "changed";
    // Another person's vote leaves this decision as it was. A new state does not.
    const isOver = fresh.dataset.state !== main.dataset.state;
    for (const button of main.querySelectorAll("button")) button.disabled = isOver;
  } else if (Date.now() - pointerUsedAt < STILL_MS) {
    return;
  } else {
    replace(page, fresh);
  }
  seen = fresh.dataset.stamp;
}

async function poll() {
  try {
    const options = { headers: { "Sekimori-Seen": seen }, redirect: "manual", signal: AbortSignal.timeout(TIMEOUT_MS) };
    const response = await fetch(main.dataset.path ?? location.pathname + location.search, options);
    if (response.type === "opaqueredirect") return notify("signed-out");
    if (response.status === 200) update(new DOMParser().parseFromString(await response.text(), "text/html"));
    notify(response.ok ? outdated : "offline");
  } catch {
    notify("offline");
  } finally {
    setTimeout(poll, POLL_MS);
  }
}

for (const type of ["pointermove", "pointerdown"]) main.addEventListener(type, () => (pointerUsedAt = Date.now()));
setInterval(countDown, 1000);
setTimeout(poll, POLL_MS / 3);
