// Everyone's portrait; and renaming, moving, joining and separating people.

import { onlyOf } from "./clips.js";
import { Pages, byId, count, element, get, inTurn, post, quoting, remember, showProgress, tell, tellSaved } from "./common.js";

const pages = new Pages("people", refresh);
const advice = byId("joining").textContent;
const nameField = byId("new-name");
let chosen = []; // up to two: a join keeps the first one's name, and all else acts on the last

export function setUp({ splits }) {
  byId("person-split").append(...splits.map((name) => new Option(name)));
}

export async function refresh() {
  const { people } = await pages.load({ name: byId("person-name").value });
  byId("portraits").replaceChildren(...people.map(card));
  chosen = chosen.map((old) => Object.assign(old, people.find(({ name }) => name === old.name)));
  await showChoice();
}

export const revisit = () => ((chosen = []), refresh());

function portrait(key) {
  const onerror = ({ target }) => (target.style.visibility = "hidden"); // an old corpus has none
  return element("img", { className: "portrait", src: `portrait?${new URLSearchParams({ key })}`, alt: "", loading: "lazy", onerror });
}

function card(person) {
  const button = element(
    "button",
    { value: person.name, onclick: () => choose(person) },
    portrait(person.key),
    element("b", {}, person.name),
    element("small", { className: person.splits.length > 1 ? "bad" : "" }, [person.kept, ...person.splits].join(", ")),
  );
  const showClips = (event) => {
    event.preventDefault();
    onlyOf(person.name);
    byId("clips-tab").click();
  };
  return element("div", {}, button, element("a", { href: "", onclick: showClips }, count(person.clips, "clip")));
}

function choose(person) {
  const others = chosen.filter(({ name }) => name !== person.name);
  chosen = others.length < chosen.length ? others : [...others.slice(-1), person];
  showChoice().catch((error) => tell(error.message, true));
}

const buttons = () => [...byId("portraits").querySelectorAll("button")];
const ticked = () => [...byId("tracks").querySelectorAll(":checked")].map(({ value }) => value);

async function showChoice() {
  for (const button of buttons()) button.ariaPressed = String(chosen.some(({ name }) => name === button.value));
  const [first, second] = chosen;
  byId("joining").textContent = second ? `Give the clips of ${second.name} to ${first.name}?` : advice;
  byId("join").disabled = !second;
  byId("person").hidden = !first;
  if (!first) return;
  const last = chosen.at(-1);
  if (nameField !== document.activeElement) nameField.value = last.name;
  byId("person-split").value = last.splits.length > 1 ? "" : last.splits[0];
  byId("separate").disabled = true;
  const { tracks, joined } = await get("person", { speaker: last.name });
  if (chosen.at(-1) !== last) return;
  const track = ({ key, source, clips }) =>
    element("label", { title: `${source}, ${count(clips, "clip")}` }, portrait(key), element("input", { type: "checkbox", value: key }), source);
  byId("tracks").replaceChildren(...tracks.map(track));
  const part = (former) => element("button", { onclick: () => act("separate", last, { former }) }, `Separate ${former}`);
  byId("joined").replaceChildren(...joined.map(part));
}

/** Save one step for a person, who stays chosen. Their name is read in turn, since a step before may change it. */
function act(action, person, asked) {
  chosen = [person];
  inTurn(async () => {
    try {
      const saved = await post(action, { speaker: person.name, ...asked });
      person.name = saved.speaker ?? person.name;
      remember({ ...saved, view: "people" });
      tellSaved(saved);
    } catch (error) {
      throw action === "rename" ? quoting(error, asked.name) : error;
    } finally {
      await Promise.all([refresh(), showProgress()]);
    }
  });
}

export function onKey(key) {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[key];
  const split = { 1: "train", 2: "val", 3: "test" }[key];
  if (step) buttons()[Math.max(buttons().indexOf(document.activeElement) + step, 0)]?.focus();
  if (split && chosen.length) act("move", chosen.at(-1), { split });
  else if (split) tell("Choose a person first.");
  return Boolean(step || split);
}

/** The field that `e` or `s` leads to. There always is one. */
export const fieldFor = () => (chosen.length ? nameField : byId("person-name"));

let renamed; // whose name the field had when it got the focus
nameField.onfocus = () => (renamed = chosen.at(-1));
nameField.onkeydown = ({ key }) => {
  if (key === "Escape") nameField.value = renamed.name;
};
nameField.onblur = () => {
  if (renamed && nameField.value !== renamed.name) act("rename", renamed, { name: nameField.value });
};
byId("person-split").onchange = ({ target }) => {
  if (chosen.length) act("move", chosen.at(-1), { split: target.value });
  target.blur();
};
byId("tracks").onchange = () => (byId("separate").disabled = !ticked().length);
byId("separate").onclick = () => chosen.length && act("separate", chosen.at(-1), { keys: ticked() });
byId("join").onclick = () => chosen.length === 2 && act("rename", chosen[1], { name: chosen[0].name });
byId("person-name").oninput = () => inTurn(() => (pages.restart(), refresh()));
