// Choose between the pairs that the service most wants compared.

import { link } from "../address.js";
import { get, route } from "../api.js";
import { ballot, send } from "../ballots.js";
import { animate, h, named, redraw, setText } from "../dom.js";
import { counted } from "../format.js";
import { notice } from "../parts/notice.js";
import { standings } from "../parts/standings.js";
import { verdict } from "../parts/verdict.js";
import { backoff, sleep } from "../timing.js";

const AHEAD = 4; // pairs fetched at once: enough to hide a round trip, and few enough to be fresh
const TOO_FEW = "A vote needs two items.";

/** Keeps a few suggested pairs ready. `changed(reason)` hears why, when there are none. */
function pairSupply({ board, view, goal }, signal, changed) {
  const pairs = [];
  let filling = false;

  async function fill() {
    if (filling) return;
    filling = true;
    for (let failures = 0; pairs.length < 2 && !signal.aborted; failures++) {
      const path = route([board, "pairs"], { view, goal, count: AHEAD });
      const answer = await get(path, signal).catch((error) => error);
      pairs.push(...(answer.pairs ?? []));
      // A new board has no pairs until its first refit, which is not worth a message.
      if (pairs.length || failures > 1) changed(answer.message ?? TOO_FEW);
      if (!answer.pairs?.length) await sleep(backoff(failures), signal);
    }
    filling = false;
  }

  fill();
  return { pairs, fill };
}

function progress(feed, signal) {
  const [settled, table] = [verdict(), standings()];
  const leaders = h(
    "details",
    { open: true },
    h("summary", {}, "The leaders so far"),
    table.element,
  );
  const panel = h("aside.card.flush.progress", {}, settled.element, leaders);
  feed.watch(({ ranking }) => {
    panel.hidden = !ranking;
    if (!ranking) return;
    const { k } = ranking.top;
    settled.update(ranking);
    leaders.hidden = !ranking.items.length;
    table.update(ranking.items.slice(0, k + 3), k);
  }, signal);
  return panel;
}

export function voteScreen({ place, feed, signal }) {
  const goal = place.goal === "order" ? "order" : "top";
  const supply = pairSupply({ ...place, goal }, signal, show);
  const cast = []; // this visit's votes, latest last
  const [tally, error, lacking] = [h("span.hint"), h("p.error", { role: "alert" }), h("div")];
  const names = { a: h("span.name"), b: h("span.name") };
  const control = (selector, key, label, action) =>
    h(selector, { onclick: action }, label, h("kbd", { "aria-hidden": "true" }, key));
  const choices = {
    a: control("button.choice", "←", names.a, () => vote("a")),
    b: control("button.choice", "→", names.b, () => vote("b")),
    tie: control("button", "↓", "Tie", () => vote("tie")),
  };
  const undoButton = control("button", "U", "Undo", undo);
  const booth = h(
    "section.booth",
    { hidden: true },
    h("h2", {}, "Which is better?"),
    h(
      "div.duel",
      { "aria-live": "polite", "aria-atomic": "true" },
      choices.a,
      h("span.or", {}, "or"),
      choices.b,
    ),
    h("div.actions", {}, choices.tie, control("button", "S", "Skip", advance), undoButton),
    error,
    tally,
  );
  let showing = null;

  function show(reason) {
    const [pair] = supply.pairs;
    undoButton.ariaDisabled = String(!cast.length);
    setText(tally, `${counted(cast.length, "vote")} from you`);
    if (pair !== showing) {
      for (const side of ["a", "b"]) {
        redraw(names[side], pair && named(pair[side]));
        animate(names[side], { opacity: [0, 1], translate: ["0 6px", "0 0"] }, 180);
      }
      showing = pair;
    }
    if (!pair && !reason) return;
    const add = h("a.button.primary", { href: link({ screen: "setup" }) }, "Add items");
    booth.hidden = !pair && !cast.length;
    redraw(lacking, !pair && notice("No pair to vote on", reason, reason === TOO_FEW && add));
  }

  function advance() {
    supply.pairs.shift();
    supply.fill();
    show();
  }

  /** Resolves to whether the service took the event. */
  async function submit(event, failure) {
    const delayed = (unsent) =>
      setText(error, `${counted(unsent, "vote")} waiting to be sent. Keep this tab open.`);
    const refusal = await send(place.board, event, delayed).then(
      () => null,
      ({ message }) => message,
    );
    setText(error, refusal ? `${failure}: ${refusal}` : "");
    return !refusal;
  }

  async function vote(outcome) {
    if (!showing) return;
    const event = ballot(showing, outcome);
    cast.push(event);
    animate(
      choices[outcome],
      { boxShadow: ["0 0 0 4px var(--accent)", "0 0 0 4px transparent"] },
      400,
    );
    advance();
    if (await submit(event, "Your vote was not counted")) return;
    if (cast.includes(event)) cast.splice(cast.indexOf(event), 1);
    show();
  }

  async function undo() {
    const event = cast.pop();
    if (!event) return;
    const pair = { a: event.a, b: event.b };
    supply.pairs.unshift(pair);
    show();
    if (await submit({ ...event, retract: true }, "Your vote still stands")) return;
    cast.push(event);
    if (showing === pair) advance();
  }

  const keys = {
    ArrowLeft: () => vote("a"),
    ArrowRight: () => vote("b"),
    ArrowDown: () => vote("tie"),
    s: advance,
    u: undo,
  };
  const press = (event) => {
    const action = keys[event.key] ?? keys[event.key.toLowerCase()];
    const elsewhere =
      event.ctrlKey || event.metaKey || event.altKey || event.target.closest("select, dialog");
    if (!action || elsewhere) return;
    event.preventDefault();
    if (!event.repeat) action(); // A held key must not vote on pairs that nobody saw.
  };
  addEventListener("keydown", press, { signal });

  const aim = (name, label) =>
    h(
      "a",
      {
        href: link({ screen: "vote", goal: name === "order" && name }),
        "aria-current": name === goal && "true",
      },
      label,
    );
  const aims = h(
    "nav.segments",
    { "aria-label": "Goal" },
    aim("top", "Find the top"),
    aim("order", "Order them all"),
  );
  const untagged =
    "Votes from this page have no tags, so a view that selects by tag leaves them out.";
  booth.append(aims, place.view === "default" ? "" : h("p.hint", {}, untagged));
  return h("div.voting", {}, h("div.stack", {}, booth, lacking), progress(feed, signal));
}
