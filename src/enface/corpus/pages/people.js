// Everyone's portrait; and renaming, moving, joining and separating people.

import { onlyOf } from "./clips.js";
import { Pages, byId, count, element, get, inTurn, post, remember, showProgress, tell } from "./common.js";

const pages = new Pages("people", refresh);
const advice = byId("joining").textContent;
const nameField = byId("new-name");
let chosen = []; // the first one's name stays

export function setUp({ splits }) {
  byId("person-split").append(...splits.map((name) => new Option(name)));
}

export async function refresh() {
  const { people } = await pages.load({ name: byId("person-name").value });
  byId("portraits").replaceChildren(...people.map(card));
  chosen = chosen.map((old) => people.find(({ name }) => name === old.name) ?? old);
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
  chosen = others.length < chosen.length ? others : [...others.slice(0, 1), person];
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
  if (!first || second) return;
  if (nameField !== document.activeElement) nameField.value = first.name;
  byId("person-split").value = first.splits.length > 1 ? "" : first.splits[0];
  byId("separate").disabled = true;
  const { tracks, joined } = await get("person", { speaker: first.name });
  if (chosen[0] !== first) return;
  const track = ({ key, source, clips }) =>
    element("label", { title: `${source}, ${count(clips, "clip")}` }, portrait(key), element("input", { type: "checkbox", value: key }), source);
  byId("tracks").replaceChildren(...tracks.map(track));
  const part = (person) => element("button", { onclick: () => act("separate", { speaker: first.name, person }) }, `Separate ${person}`);
  byId("joined").replaceChildren(...joined.map(part));
}

/** Save one step. Afterwards nobody is chosen. */
function act(action, asked) {
  chosen = [];
  inTurn(async () => {
    try {
      const saved = await post(action, asked);
      remember({ ...saved, view: "people" });
      tell(`Saved: ${saved.name}.`);
    } catch (error) {
      throw action === "rename" ? new Error(`${error.message.replace(/\.$/, "")}. You wrote: ${asked.name}`) : error;
    } finally {
      await Promise.all([refresh(), showProgress()]);
    }
  });
}

export function onKey(key) {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[key];
  const split = { 1: "train", 2: "val", 3: "test" }[key];
  if (step) buttons()[Math.max(buttons().indexOf(document.activeElement) + step, 0)]?.focus();
  if (split && chosen.length === 1) act("move", { speaker: chosen[0].name, split });
  return Boolean(step || split);
}

/** The field that `e` or `s` leads to. There always is one. */
export const fieldFor = () => (chosen.length ? nameField : byId("person-name"));

let renamed; // whose name the field had when it got the focus
nameField.onfocus = () => (renamed = chosen[0]?.name);
nameField.onkeydown = ({ key }) => {
  if (key === "Escape") nameField.value = renamed;
};
nameField.onblur = () => {
  if (renamed && nameField.value !== renamed) act("rename", { speaker: renamed, name: nameField.value });
};
byId("person-split").onchange = ({ target }) => {
  if (chosen.length) act("move", { speaker: chosen[0].name, split: target.value });
  target.blur();
};
byId("tracks").onchange = () => (byId("separate").disabled = !ticked().length);
byId("separate").onclick = () => chosen.length && act("separate", { speaker: chosen[0].name, keys: ticked() });
byId("join").onclick = () => chosen.length === 2 && act("rename", { speaker: chosen[1].name, name: chosen[0].name });
byId("person-name").oninput = () => inTurn(() => (pages.restart(), refresh()));
