// What all views share: making elements, asking the server, taking turns, paging, and the steps to undo.

const MOST_QUOTED_LETTERS = 120;

export const byId = (id) => document.getElementById(id);

/** Strings among the children become text, never markup. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export async function ask(address, options) {
  const response = await fetch(address, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("enface review has stopped. What was saved before is safe.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({ error: "Open the address that enface review printed." }));
  throw new Error(answer.error);
}

export const get = async (name, query = {}) => (await ask(`${name}?${new URLSearchParams(query)}`)).json();
export const post = async (name, body = {}) => (await ask(name, { method: "POST", body: JSON.stringify(body) })).json();

let hiding;
/** Bad news stays until the next message, or a click. */
export function tell(text, isBad = false) {
  const message = Object.assign(byId("message"), { textContent: text, hidden: false, className: isBad ? "bad" : "" });
  message.onclick = () => (message.hidden = true);
  clearTimeout(hiding);
  if (!isBad) hiding = setTimeout(message.onclick, 6000);
}

/** Say what the server saved, and what it warns of. */
export function tellSaved({ name, warnings = [] }) {
  tell([`Saved: ${name}.`, ...warnings.map((text) => `Warning: ${text}.`)].join(" "), warnings.length > 0);
}

/** Hide good news, which would seem to be about the next clip. */
export function hush() {
  if (!byId("message").className) byId("message").hidden = true;
}

/** An error that also has the start of what was typed. */
export function quoting(error, typed) {
  const start = typed.length > MOST_QUOTED_LETTERS ? `${typed.slice(0, MOST_QUOTED_LETTERS)}…` : typed;
  return new Error(`${error.message.replace(/\.$/, "")}. You wrote: ${start}`);
}

let queue = Promise.resolve();
/** Run tasks one after another, so that a quick typist's keys apply to the clips that they mean. */
export function inTurn(task) {
  queue = queue.then(task).catch((error) => tell(error.message, true));
  return queue;
}

let saves = Promise.resolve();
let unsaved = 0;
/** Run saves one after another, apart from the turns: the next clip never waits for the server. */
export function inBackground(save) {
  unsaved += 1;
  saves = saves
    .then(save)
    .catch((error) => tell(error.message, true))
    .finally(() => (unsaved -= 1));
}

export const whenSaved = () => saves;
export const savesWaiting = () => unsaved;

/** The changes that can be undone and redone, the latest last: each has its `step`, `name` and `view`. */
export const history = { done: [], undone: [] };

export function remember(change) {
  history.done.push(change);
  history.undone.length = 0;
}

let shownLost = "[]";
/** Gives whether the edits that were lost have changed. */
export async function showProgress() {
  const { reviewed, total, is_current, lost, lost_count } = await get("progress");
  Object.assign(byId("bar"), { max: total, value: reviewed });
  byId("reviewed").textContent = `${reviewed.toLocaleString("en")} of ${total.toLocaleString("en")} reviewed`;
  byId("publish").classList.toggle("due", !is_current);
  if (!is_current) byId("update").hidden = true;
  for (const [id, changes] of [["undo", history.done], ["redo", history.undone]]) {
    Object.assign(byId(id), { disabled: !changes.length, title: changes.at(-1)?.name ?? "" });
  }
  byId("lost").hidden = !lost_count;
  byId("lost-count").textContent = count(lost_count, "edit");
  if (JSON.stringify(lost) === shownLost) return false; // or a button could go from under a click
  shownLost = JSON.stringify(lost);
  byId("lost-edits").replaceChildren(...lost.map(lostEdit));
  // Restoring would replace what the file has there, so that must be seen first.
  if (lost.some((edit) => edit.old !== null)) byId("lost-edits").parentElement.open = true;
  return true;
}

function lostEdit({ clip, field, old, new: written }) {
  const shown = (value) => (typeof value === "boolean" ? (value ? "yes" : "no") : (value ?? "empty"));
  const instead = old === null ? "" : ` (the file now has: ${shown(old)})`;
  const onclick = () => inTurn(() => post("dismiss", { clip, field }).then(showProgress));
  return element("li", {}, `${clip}, ${field}: ${shown(written)}${instead} `, element("button", { onclick }, "Give up this one"));
}

/** The pages of one of the server's lists. `show` is called after a turn of the page. */
export class Pages {
  #starts = [null];
  #next = null;

  constructor(name, show) {
    this.name = name;
    this.footer = byId(`${name}-pager`);
    this.footer.querySelector(".earlier").onclick = () => inTurn(() => this.turn(-1) && show());
    this.footer.querySelector(".later").onclick = () => inTurn(() => this.turn(1) && show());
  }

  restart() {
    this.#starts = [null];
  }

  /** Whether there is such a page. */
  turn(step) {
    if (step > 0 ? !this.#next : this.#starts.length < 2) return false;
    if (step > 0) this.#starts.push(this.#next);
    else this.#starts.pop();
    return true;
  }

  async load(query) {
    await whenSaved();
    const after = this.#starts.at(-1);
    const page = await get(this.name, after ? { ...query, after } : query);
    this.#next = page.next;
    this.footer.querySelector(".earlier").disabled = !after;
    this.footer.querySelector(".later").disabled = !page.next;
    const total = page.count === undefined ? "" : `${count(page.count, "clip")}, `;
    this.footer.querySelector("small").textContent = `${total}page ${this.#starts.length}`;
    return page;
  }
}
