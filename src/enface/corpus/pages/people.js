// Everyone's portrait, and joining two who are one.

import { onlyOf } from "./clips.js";
import { Pages, byId, count, element, inTurn, post, showProgress, tell, undoSteps } from "./common.js";

const pages = new Pages("people", refresh);
const advice = byId("joining").textContent;
let chosen = []; // the first one's name stays

export async function refresh() {
  const { people } = await pages.load({ name: byId("person-name").value });
  byId("portraits").replaceChildren(...people.map(card));
  showChoice();
}

function card(person) {
  const portrait = person.has_portrait
    ? element("img", { className: "portrait", src: `portrait?key=${person.key}`, alt: "", loading: "lazy" })
    : element("span", { className: "portrait" });
  const button = element(
    "button",
    { value: person.key, onclick: () => choose(person) },
    portrait,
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
  const others = chosen.filter(({ key }) => key !== person.key);
  chosen = others.length < chosen.length ? others : [...others.slice(0, 1), person];
  showChoice();
}

const buttons = () => [...byId("portraits").querySelectorAll("button")];

function showChoice() {
  for (const button of buttons()) button.ariaPressed = String(chosen.some(({ key }) => key === button.value));
  const [first, second] = chosen;
  byId("joining").textContent = second ? `Give the clips of ${second.name} to ${first.name}?` : advice;
  byId("join").disabled = !second;
}

export function onKey(key) {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[key];
  if (step) buttons()[Math.max(buttons().indexOf(document.activeElement) + step, 0)]?.focus();
  return Boolean(step);
}

byId("join").onclick = () => {
  const [first, second] = chosen;
  chosen = [];
  inTurn(async () => {
    const saved = await post("join", { key: second.key, into: first.key });
    undoSteps.push({ view: "people", takeBack: () => post("undo", saved).then(refresh) });
    tell(`${second.name} is now ${first.name}.`);
    await Promise.all([refresh(), showProgress()]);
  });
};
byId("person-name").oninput = () => inTurn(() => (pages.restart(), refresh()));
