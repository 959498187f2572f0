// Holds unsaved text in this tab, so that it outlasts a reload, a followed link or a session that has ended.
"use strict";

function keepDraft() {
  const path = document.getElementById("main").dataset.path;
  // The server has accepted the form, and with it the text.
  if (location.search === "?kept") {
    sessionStorage.removeItem(path);
    history.replaceState(null, "", path + location.hash);
  }
  const box = document.getElementById("text");
  if (!box) return;
  const note = () => {
    const isEdited = box.value !== box.defaultValue;
    document.getElementById("edited").hidden = !isEdited;
    document.getElementById("as-loaded").hidden = isEdited;
    return isEdited;
  };
  const held = JSON.parse(sessionStorage.getItem(path));
  if (held?.owner === box.dataset.owner) box.value = held.text;
  note();
  box.addEventListener("input", () => {
    if (note()) sessionStorage.setItem(path, JSON.stringify({ owner: box.dataset.owner, text: box.value }));
    else sessionStorage.removeItem(path);
  });
}

document.addEventListener("replaced", keepDraft);
keepDraft();
