// Any two items or teams: how their next game would go, and the chance that one is better.

import { listed, remember } from "../address.js";
import { get, route } from "../api.js";
import { h, named, redraw } from "../dom.js";
import { percent, sentence } from "../format.js";
import { removable } from "./details.js";
import { action } from "./form.js";
import { itemPicker } from "./picker.js";

const LABELS = { a: "Add to the first side", b: "Add to the second side" };

function forecast({ a, b, p_win: win, p_tie: tie, p_loss: loss, p_better: better }) {
  const side = (members) => h("strong", {}, named(members.join(" + ")));
  const outcomes = [
    ["wins", win, [side(a), a.length > 1 ? " win" : " wins"]],
    ["ties", tie, "They tie"],
    ["losses", loss, [side(b), b.length > 1 ? " win" : " wins"]],
  ].filter(([, chance]) => chance > 0);
  const part = ([kind, share]) => h(`i.${kind}`, { vars: { share } });
  const figure = ([kind, chance, words]) =>
    h("div", {}, h("dt", {}, h(`i.${kind}`), words), h("dd", {}, percent(chance)));
  return [
    h("div.split", {}, outcomes.map(part)),
    h("dl.facts.odds", {}, outcomes.map(figure)),
    h(
      "p.muted",
      {},
      "That is for one more game. The chance that ",
      side(better < 0.5 ? b : a),
      ` is truly the stronger is ${percent(Math.max(better, 1 - better))}.`,
    ),
  ];
}

/** The sides are in the address. `choose({a, b})` replaces them. */
export function comparison(feed, signal) {
  const sides = { a: listed("a"), b: listed("b") };
  const members = { a: h("div.actions"), b: h("div.actions") };
  const result = h("div.stack", { "aria-live": "polite" });
  const even = action("Make the teams fair", async () => {
    const query = { view: feed.view, item: [...sides.a, ...sides.b] };
    const [a, b] = (await get(route([feed.board, "balance"], query))).teams;
    choose({ a, b });
  });
  let reading = null;

  function choose(changes) {
    Object.assign(sides, changes);
    remember(sides);
    even.hidden = sides.a.length + sides.b.length < 4;
    for (const [side, names] of Object.entries(sides)) {
      const drop = (name) => choose({ [side]: names.filter((each) => each !== name) });
      redraw(
        members[side],
        names.map((name) => removable(name, () => drop(name))),
      );
    }
    reading?.abort();
    reading = new AbortController();
    const say = (text) => redraw(result, h("p.muted", {}, text));
    if (!sides.a.length || !sides.b.length)
      return say("Choose an item for each side, or several for a team.");
    say("Working it out…");
    feed.poll(["compare"], sides, {
      signal: AbortSignal.any([signal, reading.signal]),
      draw: (answer) => redraw(result, forecast(answer)),
      fail: ({ message }) => say(sentence(message)),
    });
  }

  const column = (side) => {
    const add = (name) => choose({ [side]: [...new Set([...sides[side], name])] });
    return h("div.side", {}, itemPicker(feed, LABELS[side], signal, add), members[side]);
  };
  choose({});
  const element = h(
    "section.card.stack",
    {},
    h("h2", {}, "Compare any two"),
    h("div.sides", {}, column("a"), column("b")),
    result,
    even,
  );
  return { element, choose };
}
