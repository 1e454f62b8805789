// The frame of the page: its three views, the keyboard, undoing, and updating the lists.

import * as clips from "./clips.js";
import { ask, byId, count, get, inTurn, post, showProgress, tell, undoSteps } from "./common.js";
import * as people from "./people.js";

const totals = {
  // The server has escaped this, with the report's own template.
  refresh: async () => (byId("totals").innerHTML = await (await ask("totals")).text()),
};
const views = { clips, people, totals };
let shown = "clips";

function bringUp(name) {
  if (name !== shown) views[shown].leave?.();
  shown = name;
  for (const other in views) {
    byId(other).hidden = other !== name;
    byId(`${other}-tab`).ariaCurrent = String(other === name);
  }
}

for (const name in views) byId(`${name}-tab`).onclick = () => inTurn(() => (bringUp(name), views[name].refresh()));

function undo() {
  inTurn(async () => {
    if (!undoSteps.length) return;
    const { view, takeBack } = undoSteps.pop();
    bringUp(view);
    await takeBack();
    await showProgress();
    tell("Undone.");
  });
}

byId("undo").onclick = undo;
byId("publish").onclick = () =>
  inTurn(async () => {
    tell("Updating the lists…");
    const { done, left_out } = await post("publish");
    await Promise.all([views[shown].refresh(), showProgress()]);
    tell(`The lists are up to date: ${count(done, "clip")} kept, ${left_out} left out.`);
  });

// A button that was clicked must not keep Enter and Space for itself.
document.addEventListener("click", ({ target, detail }) => detail && target.closest("button")?.blur());

document.addEventListener("keydown", (event) => {
  const { target } = event;
  const key = event.key === " " ? "Space" : event.key;
  if (event.isComposing) return;
  if (target.matches("input:not([type=range]), textarea, select")) {
    if (key !== "Enter" && key !== "Escape") return;
    target.blur();
  } else if (event.ctrlKey || event.metaKey || event.altKey) {
    if (key !== "z") return;
    undo();
  } else if (target.matches("button, a") && (key === "Enter" || key === "Space")) {
    return;
  } else if (key === "u") {
    undo(); // its button may not yet know of a change that is being saved
  } else if (!views[shown].onKey?.(key)) {
    const control = [...document.querySelectorAll("[data-key]")].find((c) => c.dataset.key === key && c.offsetParent);
    if (!control) return;
    if (control.matches("button")) control.click();
    else control.focus();
  }
  event.preventDefault();
});

// What is being typed is saved when its field is left, and so when the tab is.
document.addEventListener("visibilitychange", () => document.hidden && document.activeElement.blur());

bringUp("clips");
inTurn(async () => {
  const choices = await get("choices");
  byId("title").textContent = choices.title;
  document.title = `${choices.title}: enface review`;
  clips.setUp(choices);
  await Promise.all([clips.resume(), showProgress()]);
});
