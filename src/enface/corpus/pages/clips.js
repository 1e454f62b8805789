// The list of clips, and correcting the one that is shown.

import { Pages, byId, count, element, hush, inBackground, inTurn, post, quoting, remember, savesWaiting, showProgress, tell, tellSaved } from "./common.js";
import * as player from "./player.js";

const PREPARED_AHEAD = 2;
const TYPING_MILLISECONDS = 250;
const TEXT_FIELDS = ["transcript", "speaker"];
const drafts = new Map(); // what was typed and could not be saved, by field and clip
const pages = new Pages("clips", () => load());
const filters = byId("filters");
let clips = [];
let place = 0;
let typing = null; // the clip whose field has the focus, and a promise that holds until it is left

export function setUp({ splits, codes }) {
  const options = (names) => names.map((name) => new Option(name));
  filters.elements.split.append(...options(splits));
  filters.elements.code.append(...options(codes));
  byId("split").append(...options(splits));
}

/** Fetch the page anew, and stay with the clip that is shown if it is on it. */
export const refresh = () => load((found) => found.findIndex((clip) => clip.key === clips[place]?.key));

async function load(choose = (found) => found.findIndex((clip) => !clip.is_reviewed)) {
  const found = (await pages.load(Object.fromEntries(new FormData(filters)))).clips;
  await typing?.done;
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
  showList();
  byId("list").children[place]?.scrollIntoView({ block: "nearest" });
  byId("clip").hidden = !clips.length;
  byId("nothing").hidden = clips.length > 0;
  if (!clips.length) return player.pause();
  describe(clips[place]);
  player.prepare([...clips.slice(place, place + PREPARED_AHEAD + 1), ...clips.slice(Math.max(place - 1, 0), place)]);
  player.show(clips[place]);
}

const showList = () => byId("list").replaceChildren(...clips.map(listed));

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
  byId("name").textContent = clip.clip;
  const verdict = clip.code ? `${clip.is_written ? "Held" : "Not written"} · ${clip.cause}` : "Kept";
  Object.assign(byId("verdict"), { textContent: verdict + (clip.mended ? " · label mended" : ""), className: clip.code ? "bad" : "good" });
  player.showWords(clip);
  for (const id of TEXT_FIELDS) {
    // A field that cannot be changed still takes the focus, so that what is typed is no command.
    byId(id).readOnly = !clip.editable.includes(id);
    byId(id).classList.toggle("unsaved", drafts.has(id + clip.key));
    if (byId(id) !== document.activeElement) byId(id).value = drafts.get(id + clip.key) ?? clip[id];
  }
  Object.assign(byId("split"), { value: clip.split, disabled: !clip.editable.includes("split") });
  byId("drop").disabled = byId("keep").disabled = !clip.editable.includes("keep");
  const facts = {
    sync: clip.sync?.toFixed(2),
    confidence: clip.confidence?.toFixed(2),
    "text score": clip.text_score?.toFixed(2),
    turn: clip.turn?.toFixed(0).concat("°"),
    "mean turn": clip.mean_turn?.toFixed(0).concat("°"),
    "face size": clip.face_size?.toFixed(0).concat(" px"),
    sharpness: clip.sharpness?.toFixed(2),
    length: clip.seconds && `${clip.seconds.toFixed(1)} s`,
    offset: clip.offset?.toFixed(2).concat(" s"),
    language: clip.language,
    mended: clip.mended && `in ${count(clip.mended, "place")}, with Whisper's words`,
    "labelled by": clip.labelled_by,
    recording: clip.source + (clip.start ? `, from ${clip.start.toFixed(1)} s` : ""),
    "copy of": clip.duplicate_of,
    heard: clip.heard?.[0]?.toLowerCase(),
    notice: clip.notice,
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  byId("facts").replaceChildren(
    ...known.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))),
  );
}

async function move(step) {
  if (typing) await typing.done;
  if (clips[place + step]) select(place + step);
  else if (pages.turn(step)) await load((found) => (step > 0 ? 0 : found.length - 1));
  else if (step > 0) tell("That was the last clip.");
}

/** Take this page's clips as the server now has them. One change may have moved many. */
export async function renew() {
  const fresh = new Map((await post("again", { keys: clips.map(({ key }) => key) })).clips.map((clip) => [clip.key, clip]));
  // While more saves wait, the page is ahead of the server.
  const isLatest = savesWaiting() <= 1;
  for (const clip of clips.filter(({ key }) => fresh.has(key))) {
    Object.assign(clip, isLatest ? fresh.get(clip.key) : { correction: fresh.get(clip.key).correction });
  }
  if (!isLatest || !clips.length) return;
  showList();
  describe(clips[place]);
}

/** Show the clip of a change that was undone or redone, even if it is not on this page. */
export async function revisit({ key }) {
  const [clip] = (await post("again", { keys: [key] })).clips;
  await typing?.done;
  if (clip && !clips.some((other) => other.key === key)) clips.splice(place, 0, clip);
  select(clip ? clips.findIndex((other) => other.key === key) : place);
  await renew();
}

/** Mark a clip as reviewed, with a new value for one field if that is given. */
function review(clip, field, value) {
  const { key } = clip;
  clip.is_reviewed = true;
  if (TEXT_FIELDS.includes(field)) clip[field] = value;
  inBackground(async () => {
    try {
      const saved = await post("edit", field ? { key, field, old: clip.correction[field], new: value } : { key });
      remember({ ...saved, view: "clips", key });
      if (field) tellSaved(saved);
    } catch (error) {
      if (!TEXT_FIELDS.includes(field)) throw error;
      drafts.set(field + key, value);
      throw quoting(error, value);
    } finally {
      await Promise.all([renew(), showProgress()]).catch(() => clips.length && describe(clips[place]));
    }
  });
}

function reviewAndGoOn(field, value) {
  inTurn(() => {
    const clip = clips[place];
    if (!clip) return; // a search has just found none
    hush();
    if (field && !clip.editable.includes(field)) return tell(`${clip.clip}: ${clip.why_fixed}.`, true);
    review(clip, field, value);
    showList();
    return move(1);
  });
}

/** The keys that no button shows. Gives whether the key was one of them. */
export function onKey(key) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const split = { 1: "train", 2: "val", 3: "test" }[key];
  if (step) inTurn(() => move(step));
  if (split) inTurn(() => clips[place] && review(clips[place], "split", split));
  return Boolean(step || split);
}

/** The field that `e` or `s` leads to. There always is one. */
export function fieldFor(key) {
  return clips.length ? byId(key === "e" ? "transcript" : "speaker") : filters.elements.transcript;
}

export const leave = player.pause;

byId("accept").onclick = () => reviewAndGoOn();
byId("drop").onclick = () => reviewAndGoOn("keep", false);
byId("keep").onclick = () => reviewAndGoOn("keep", true);
byId("back").onclick = () => inTurn(() => move(-1));
byId("skip").onclick = () => inTurn(() => move(1));
byId("split").onchange = ({ target }) => {
  review(clips[place], "split", target.value);
  target.blur();
};

for (const id of TEXT_FIELDS) {
  const field = byId(id);
  field.onfocus = () => {
    typing = { clip: clips[place], shown: clips[place][id] };
    typing.done = new Promise((end) => (typing.end = end));
    if (field.readOnly) tell(`${typing.clip.clip}: ${typing.clip.why_fixed}. Escape leaves this field.`, true);
  };
  field.onkeydown = ({ key }) => {
    if (key === "Escape") field.value = typing.shown;
  };
  field.onblur = () => {
    const { clip, shown, end } = typing;
    typing = null;
    drafts.delete(id + clip.key);
    if (field.value !== shown) review(clip, id, field.value);
    describe(clip);
    end();
  };
}

export const hasDrafts = () => drafts.size > 0 || Boolean(typing && document.activeElement.value !== typing.shown);

let pause = null; // in typing, after which the filters are applied
function applyFilters() {
  clearTimeout(pause);
  pause = null;
  inTurn(() => (pages.restart(), load()));
}

filters.onsubmit = (event) => event.preventDefault();
filters.oninput = ({ target }) => {
  clearTimeout(pause);
  if (target.type === "search") pause = setTimeout(applyFilters, TYPING_MILLISECONDS);
  else applyFilters();
};
// The next key is meant for what the search finds, so the search must take its turn first.
filters.addEventListener("focusout", () => pause && applyFilters());
