// The list of clips, and correcting the one that is shown.

import { Pages, byId, element, get, inTurn, post, showProgress, tell, undoSteps } from "./common.js";
import * as player from "./player.js";

const PREPARED_AHEAD = 2;
const TYPING_MILLISECONDS = 250;
const pages = new Pages("clips", () => load());
const filters = byId("filters");
let clips = [];
let place = 0;
let isByWord = false;

export function setUp({ splits, codes, is_by_word }) {
  const options = (names) => names.map((name) => new Option(name));
  filters.elements.split.append(...options(splits));
  filters.elements.code.append(...options(codes));
  byId("split").append(...options(splits));
  isByWord = is_by_word;
}

/** Fetch the page anew, and stay with the clip that is shown if it is on it. */
export const refresh = () => load((found) => found.findIndex((clip) => clip.key === clips[place]?.key));

async function load(choose = (found) => found.findIndex((clip) => !clip.is_reviewed)) {
  const found = (await pages.load(Object.fromEntries(new FormData(filters)))).clips;
  const chosen = Math.max(choose(found), 0);
  clips = found;
  byId("speakers").replaceChildren(...[...new Set(clips.map((clip) => clip.speaker))].map((name) => new Option(name)));
  select(chosen);
}

/** Begin at the first clip that is not yet reviewed, on whichever page that is. */
export async function resume() {
  await load();
  while (clips.every((clip) => clip.is_reviewed) && pages.turn(1)) await load();
}

export function onlyOf(speaker) {
  filters.reset();
  filters.elements.speaker.value = speaker;
  pages.restart();
}

function select(number) {
  place = number;
  byId("list").replaceChildren(...clips.map(listed));
  byId("list").children[place]?.scrollIntoView({ block: "nearest" });
  byId("clip").hidden = !clips.length;
  byId("nothing").hidden = clips.length > 0;
  if (!clips.length) return player.pause();
  describe(clips[place]);
  player.prepare([...clips.slice(place, place + PREPARED_AHEAD + 1), ...clips.slice(Math.max(place - 1, 0), place)]);
  player.show(clips[place]);
}

function listed(clip, number) {
  return element(
    "li",
    { ariaCurrent: String(number === place), onclick: () => inTurn(() => select(number)) },
    element("span", { className: "good", title: clip.is_reviewed ? "Reviewed" : "" }, clip.is_reviewed ? "✓" : ""),
    element("span", {}, clip.clip),
    element("small", { className: clip.code ? "bad" : "" }, clip.code || clip.split),
    element("small", { dir: "auto" }, clip.transcript || "no words"),
  );
}

function describe(clip) {
  const isAnother = byId("name").textContent !== clip.clip;
  byId("name").textContent = clip.clip;
  const verdict = clip.code ? `${clip.is_written ? "Held" : "Not written"} · ${clip.cause}` : "Kept";
  Object.assign(byId("verdict"), { textContent: verdict, className: clip.code ? "bad" : "good" });
  player.showWords(clip);
  for (const id of ["transcript", "speaker", "split"]) {
    if (isAnother || byId(id) !== document.activeElement) byId(id).value = clip[id];
    byId(id).disabled = !clip.is_written || (isByWord && id !== "speaker");
  }
  byId("drop").disabled = byId("keep").disabled = !clip.is_written;
  const facts = {
    sync: clip.sync?.toFixed(2),
    confidence: clip.confidence?.toFixed(2),
    "text score": clip.text_score?.toFixed(2),
    turn: clip.turn?.toFixed(0).concat("°"),
    length: clip.seconds && `${clip.seconds.toFixed(1)} s`,
    offset: clip.offset?.toFixed(2).concat(" s"),
    language: clip.language,
    "labelled by": clip.labelled_by,
    recording: clip.source + (clip.start ? `, from ${clip.start.toFixed(1)} s` : ""),
    heard: clip.heard?.[0]?.toLowerCase(),
    notice: clip.notice,
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  byId("facts").replaceChildren(
    ...known.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))),
  );
}

async function move(step) {
  if (clips[place + step]) select(place + step);
  else if (pages.turn(step)) await load((found) => (step > 0 ? 0 : found.length - 1));
  else if (step > 0) tell("That was the last clip.");
}

/** Show a clip as the server now has it. */
async function revisit(key) {
  const clip = await get("clip", { key });
  const number = clips.findIndex((other) => other.key === key);
  if (number < 0) clips.splice(place, 0, clip);
  else clips[number] = clip;
  select(number < 0 ? place : number);
  await showProgress();
}

/** Mark a clip as reviewed, with a new value for one field if that is given. */
async function review(clip, field, value) {
  const { key, is_reviewed } = clip;
  try {
    const saved = field && (await post("edit", { key, field, old: clip.correction[field], new: value }));
    await post("mark", { key, is_reviewed: true });
    const takeBack = async () => {
      if (saved) await post("undo", saved);
      await post("mark", { key, is_reviewed });
      await revisit(key);
    };
    undoSteps.push({ view: "clips", takeBack });
  } catch (error) {
    throw typeof value === "string" ? new Error(`${error.message}. You wrote: ${value}`) : error;
  } finally {
    await revisit(key).catch(() => {});
  }
}

function reviewAndGoOn(field, value) {
  inTurn(async () => {
    await review(clips[place], field, value);
    await move(1);
  });
}

/** The keys that no button shows. Gives whether the key was one of them. */
export function onKey(key) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const split = { 1: "train", 2: "val", 3: "test" }[key];
  if (step) inTurn(() => move(step));
  if (split) inTurn(() => byId("split").disabled || review(clips[place], "split", split));
  return Boolean(step || split);
}

export const leave = player.pause;

byId("accept").onclick = () => reviewAndGoOn();
byId("drop").onclick = () => reviewAndGoOn("keep", false);
byId("keep").onclick = () => reviewAndGoOn("keep", true);
byId("back").onclick = () => inTurn(() => move(-1));
byId("skip").onclick = () => inTurn(() => move(1));
for (const id of ["transcript", "speaker", "split"]) {
  const field = byId(id);
  field.onchange = () => {
    const [clip, value] = [clips[place], field.value];
    if (value !== clip[id]) inTurn(() => review(clip, id, value));
    if (id === "split") field.blur();
  };
  field.onkeydown = ({ key }) => {
    if (key === "Escape") field.value = clips[place][id];
  };
}

let typing;
filters.onsubmit = (event) => event.preventDefault();
filters.oninput = ({ target }) => {
  clearTimeout(typing);
  typing = setTimeout(() => inTurn(() => (pages.restart(), load())), target.type === "search" ? TYPING_MILLISECONDS : 0);
};
