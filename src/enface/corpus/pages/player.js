// Playing a clip: the mouth view leads, the source keeps in step, and each word is lit in its time.

import { ask, byId, element } from "./common.js";

const MOST_SECONDS_APART = 0.12;
const MOST_FETCHES = 3; // a browser has six connections to a server, and saves must find one free
const LOW_WORD_SCORE = 0.5;
const mouth = byId("mouth");
const source = byId("source");
const fetched = new Map(); // by address: the video's blob, and the means to start and give up on it
let wanted = [];
let shown = null;
let words = [];
let isWanted = false; // to play, as soon as there is something to

const addresses = (clip) => ["mouth", "source"].map((view) => `${view}?${new URLSearchParams({ key: clip.key })}`);
const leader = () => (source.muted ? mouth : source);

/** Have these clips' videos ready, the first soonest, and forget all others. */
export function prepare(clips) {
  wanted = clips.flatMap(addresses);
  for (const [address, { controller }] of fetched) {
    if (!wanted.includes(address)) {
      controller.abort();
      fetched.delete(address);
    }
  }
  for (const address of wanted.filter((address) => !fetched.has(address))) {
    const video = { controller: new AbortController(), state: "waiting" };
    video.blob = new Promise((start) => (video.start = start))
      .then(() => ask(address, { signal: video.controller.signal }))
      .then((response) => response.blob());
    video.blob
      .catch(() => {}) // it is reported when its clip is shown
      .then(() => ((video.state = "done"), fetchMore()));
    fetched.set(address, video);
  }
  fetchMore();
}

function fetchMore() {
  const unfinished = wanted.map((address) => fetched.get(address)).filter(({ state }) => state !== "done");
  const room = MOST_FETCHES - unfinished.filter(({ state }) => state === "fetching").length;
  for (const video of unfinished.filter(({ state }) => state === "waiting").slice(0, room)) {
    video.state = "fetching";
    video.start();
  }
}

/** Start a clip that was prepared. */
export async function show(clip) {
  if (shown === clip.key) return;
  shown = clip.key;
  isWanted = source.muted = true;
  const [hasMouth, hasSource] = [mouth, source].map((video, k) => load(video, addresses(clip)[k], clip.key));
  const leads = (await hasMouth) ? mouth : (await hasSource) && source;
  if (!leads || shown !== clip.key) return;
  source.muted = leads === mouth;
  if (isWanted) play();
}

async function load(video, address, key) {
  const caption = video.nextElementSibling;
  URL.revokeObjectURL(video.src);
  video.removeAttribute("src");
  video.load();
  caption.textContent = "";
  try {
    const blob = await fetched.get(address).blob;
    if (shown === key) video.src = URL.createObjectURL(blob);
    return true;
  } catch (error) {
    if (shown === key) caption.textContent = error.message;
    return false;
  }
}

function timedWord([text, start, end, score]) {
  const marks = score !== null && score < LOW_WORD_SCORE ? { className: "doubtful", title: `Score ${score.toFixed(2)}` } : {};
  return { start, end, span: element("span", marks, text) };
}

export function showWords(clip) {
  words = (clip.words ?? []).map(timedWord);
  byId("said").replaceChildren(...(words.length ? words.flatMap(({ span }) => [span, " "]) : [clip.transcript]));
}

const play = () => leader().play().catch(() => {}); // a browser plays no sound before the first key or click
export const toggle = () => (leader().paused ? play() : pause());

export function pause() {
  isWanted = false;
  leader().pause();
}

function follow() {
  const { currentTime: time, duration, paused } = leader();
  if (leader() === mouth && source.readyState && !source.seeking && time < source.duration) {
    if (Math.abs(source.currentTime - time) > (paused ? 0.02 : MOST_SECONDS_APART)) source.currentTime = time;
    if (source.paused && !paused && !source.ended) source.play().catch(() => {});
    if (paused) source.pause();
  }
  for (const { span, start, end } of words) span.classList.toggle("now", start <= time && time < end);
  byId("place").value = time / duration || 0;
  byId("play").firstChild.textContent = paused ? "Play " : "Pause ";
  requestAnimationFrame(follow);
}

mouth.onclick = source.onclick = byId("play").onclick = toggle;
byId("place").oninput = ({ target }) => (leader().currentTime = target.value * leader().duration || 0);
follow();
