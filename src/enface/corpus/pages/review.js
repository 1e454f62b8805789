// The frame of the page: its three views, the keyboard, undoing, and updating the lists.

import * as clips from "./clips.js";
import { ask, byId, count, element, get, history, inTurn, post, remember, savesWaiting, showProgress, tell, whenSaved } from "./common.js";
import * as people from "./people.js";

const POLL_MILLISECONDS = 2000; // for what a spreadsheet or a run changes meanwhile
const REPEATABLE_KEYS = /^(Arrow|Page)/;

const totals = {
  async refresh() {
    await whenSaved();
    // The server has escaped this, with the report's own templates.
    byId("totals").innerHTML = await (await ask("totals")).text();
  },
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

/** Run a task once all that was asked for before it is saved, and then show the corpus anew. */
function afterSaves(task) {
  inTurn(async () => {
    await whenSaved();
    try {
      await task();
    } finally {
      await showProgress();
    }
  });
}

function retrace(action, from, to, verb) {
  afterSaves(async () => {
    const change = from.pop();
    if (!change) return tell(`There is nothing to ${action}.`);
    await post(action, { step: change.step });
    to.push(change);
    if (change.view) bringUp(change.view);
    await (change.view ? views[shown].revisit(change) : views[shown].refresh());
    tell(`${verb} ${change.name}.`);
  });
}

const undo = () => retrace("undo", history.done, history.undone, "Undid");
const redo = () => retrace("redo", history.undone, history.done, "Redid");

byId("undo").onclick = undo;
byId("redo").onclick = redo;
byId("dismiss").onclick = () => afterSaves(() => post("dismiss"));
byId("restore").onclick = () =>
  afterSaves(async () => {
    const saved = await post("restore");
    remember(saved);
    await views[shown].refresh();
    tell(`Saved: ${saved.name}.`);
  });
byId("close-update").onclick = () => (byId("update").hidden = true);
byId("publish").onclick = () =>
  afterSaves(async () => {
    byId("update").hidden = true;
    tell("Updating the lists…");
    const { done, left_out, changes, warnings } = await post("publish");
    const lines = (texts, className) => texts.map((text) => element("li", { className }, text));
    byId("update-lines").replaceChildren(...lines(warnings, "bad"), ...lines(changes, ""));
    byId("update").hidden = !changes.length && !warnings.length;
    await views[shown].refresh();
    const caveat = warnings.length ? `, with ${count(warnings.length, "warning")}` : "";
    tell(`The lists are up to date${caveat}: ${count(done, "clip")} kept, ${left_out} left out.`);
  });

document.addEventListener(
  "click",
  (event) => {
    const button = event.target.closest("button");
    if (!button || !event.detail) return;
    button.blur(); // or it would keep Enter and Space for itself
    // The second half of a double click would act on the next clip, which nobody has seen.
    if (event.detail > 1 && !button.matches("#back, #skip, #play, footer button")) event.stopPropagation();
  },
  { capture: true },
);

function startTyping(key) {
  if (!views[shown].fieldFor) bringUp("clips");
  const field = views[shown].fieldFor(key);
  field.focus();
  if (field.id === "transcript") field.setSelectionRange(field.value.length, field.value.length);
  else field.select();
}

document.addEventListener("keydown", (event) => {
  const { target } = event;
  const key = event.key === " " ? "Space" : event.key;
  if (event.isComposing) return;
  const isInField = target.matches("input:not([type=range], [type=checkbox]), textarea, select");
  const isMove = REPEATABLE_KEYS.test(key) || (shown === "clips" && (key === "j" || key === "k"));
  if (isInField) {
    if (key !== "Enter" && key !== "Escape") return;
    target.blur();
  } else if (event.ctrlKey || event.metaKey || event.altKey) {
    if (event.altKey || !["z", "Z", "y"].includes(key)) return;
    if (!event.repeat) (key === "z" && !event.shiftKey ? undo : redo)();
  } else if (event.repeat && !isMove && key !== "Tab") {
    // A key that is held acts once.
  } else if (target.matches("button, a, summary, [type=checkbox]") && (key === "Enter" || key === "Space")) {
    return;
  } else if (key === "u" || key === "r") {
    (key === "u" ? undo : redo)(); // their buttons may not yet know of a change that is being saved
  } else if (key === "e" || key === "s") {
    startTyping(key);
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
window.addEventListener("beforeunload", (event) => (savesWaiting() || clips.hasDrafts()) && event.preventDefault());

async function poll() {
  // A fault that lasts is reported by the next thing that the user does.
  const hasLost = !document.hidden && !savesWaiting() && (await showProgress().catch(() => false));
  // Under a field that is being typed in, the clip stays as it was seen.
  if (hasLost && !document.activeElement.matches("input, textarea")) await clips.renew().catch(() => {});
  setTimeout(poll, POLL_MILLISECONDS);
}

bringUp("clips");
inTurn(async () => {
  const choices = await get("choices");
  byId("title").textContent = choices.title;
  document.title = `${choices.title}: enface review`;
  clips.setUp(choices);
  people.setUp(choices);
  await clips.resume();
  await poll();
});
