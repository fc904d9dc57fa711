// All that outlives a screen, apart from the address. Each slot says how long it is kept.

import { ROOT } from "./address.js";

const [TAB, BROWSER] = ["sessionStorage", "localStorage"];
const PREFIX = `duelrank ${ROOT.pathname} `; // One origin may have several servers behind it.

const memory = new Map(); // what is kept until a reload, and what storage refused
const changes = new EventTarget();
const changed = (key) => changes.dispatchEvent(new CustomEvent("change", { detail: key }));
addEventListener("storage", ({ key }) => changed(key ?? ""));

// Storage may be full or switched off, and browsers may refuse it to a frame.
function stored(area, use) {
  try {
    return area && use(window[area]);
  } catch {
    return null;
  }
}

/** Call `draw` now, and whenever a key that starts with `prefix` changes, in any tab. */
function watch(prefix, draw, signal) {
  changes.addEventListener("change", ({ detail }) => detail.startsWith(prefix) && draw(), {
    signal,
  });
  draw();
}

function slot(name, initial = null, area = null) {
  const key = PREFIX + name;
  const get = () =>
    memory.get(key) ?? stored(area, (storage) => JSON.parse(storage.getItem(key))) ?? initial;

  function set(value) {
    memory.delete(key);
    if (value === null) stored(area, (storage) => storage.removeItem(key));
    else if (!stored(area, (storage) => (storage.setItem(key, JSON.stringify(value)), true)))
      memory.set(key, value);
    changed(key);
  }
  return { get, set, watch: (draw, signal) => watch(key, () => draw(get()), signal) };
}

/** A slot for each entry, so that tabs which write at once lose none. */
function shelf(name, area) {
  const prefix = `${PREFIX}${name} `;
  const at = (id) => slot(`${name} ${id}`, null, area);
  const among = (keys) => [...keys].filter((key) => key.startsWith(prefix));
  const all = () =>
    among([...memory.keys(), ...(stored(area, Object.keys) ?? [])])
      .map((key) => at(key.slice(prefix.length)).get())
      .filter(Boolean);
  return {
    at,
    all,
    durable: () => !among(memory.keys()).length,
    watch: (draw, signal) => watch(prefix, () => draw(all()), signal),
  };
}

/** A token that was typed in. It may be the main one, so it goes when the tab closes. */
export const typedToken = slot("token", null, TAB);

/** The vote token of an invitation. */
export const invitation = slot("invitation", null, BROWSER);

/** Whether the question for a token was dismissed. */
export const declined = slot("declined", false);

/** The last answer to which boards there are. */
export const boards = slot("boards", []);

/** This browser's random `id`, and the `name` that it gave. */
export const voter = slot("voter", null, BROWSER);

/** The `count` of this browser's votes on a board, and the `latest`, which can be undone. */
export const votesOn = (board) => slot(`votes ${board}`, { count: 0, latest: [] }, BROWSER);

/** Votes and undos that the server has not yet taken. */
export const outbox = shelf("outbox", BROWSER);

/** Why the outbox is late: "connection" or "token". */
export const delay = slot("delay");

/** Why the last vote or undo was refused. */
export const refusal = slot("refusal");
