// Choose between the pairs that the service most wants compared.

import { link } from "../address.js";
import { animate, h, named, redraw, setText } from "../dom.js";
import { counted } from "../format.js";
import { description, outLink, picture } from "../parts/details.js";
import { notice } from "../parts/notice.js";
import { standings } from "../parts/standings.js";
import { verdict } from "../parts/verdict.js";
import { votesOn } from "../state.js";
import { cast, undo } from "../voting/ballots.js";
import { TOO_FEW, pairSupply } from "../voting/supply.js";
import { giveName, me } from "../voting/voter.js";

const GLANCE = 400; // ms. A tap that comes sooner than this was meant for the pair before.

function progress(feed, signal) {
  const [settled, table] = [verdict(), standings()];
  const summary = h("summary", {}, "The leaders so far");
  const leaders = h("details.card.flush", { open: true }, summary, table.element);
  const panel = h("aside.progress", {}, settled.element, leaders);
  feed.watch(({ ranking }) => {
    panel.hidden = !ranking;
    if (!ranking) return;
    settled.update(ranking);
    leaders.hidden = !ranking.items.length;
    table.update(ranking.items.slice(0, ranking.top.k + 3), ranking);
  }, signal);
  return panel;
}

function goals(goal) {
  const aim = (name, label) => {
    const href = link({ screen: "vote", goal: name === "order" && name });
    return h("a", { href, "aria-current": name === goal && "true" }, label);
  };
  const aims = [aim("top", "Find the top"), aim("order", "Order them all")];
  return h("nav.segments", { "aria-label": "Goal" }, aims);
}

function nameField() {
  const input = h("input", {
    value: me().name,
    maxlength: 60,
    placeholder: "optional",
    autocomplete: "nickname",
    oninput: () => giveName(input.value),
    onkeydown: ({ key }) => key === "Enter" && input.blur(),
  });
  return h("label.voter", { title: "The organiser sees it with your votes" }, "Your name", input);
}

function listen(keys, signal) {
  function press(event) {
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (modified || event.target.closest("select, input, dialog")) return;
    const act = keys[event.key] ?? keys[event.key.toLowerCase()];
    // A held key must not vote on pairs that nobody saw, nor press a button again and again.
    if (act || (event.repeat && event.key === "Enter")) event.preventDefault();
    if (!event.repeat) act?.();
  }
  addEventListener("keydown", press, { signal });
}

export function voteScreen({ place, feed, signal }) {
  const { board, view } = place;
  const goal = place.goal === "order" ? "order" : "top";
  const supply = pairSupply({ board, view, goal }, signal, show);
  const [tally, lacking] = [h("span.hint"), h("div")];
  const faces = { a: h("span.name"), b: h("span.name") };
  const abouts = { a: h("div.about"), b: h("div.about") };
  const control = (selector, key, label, act) => {
    const click = ({ currentTarget, detail }) =>
      currentTarget.ariaDisabled !== "true" && detail < 2 && act();
    return h(selector, { onclick: click }, label, h("kbd", { "aria-hidden": "true" }, key));
  };
  const choices = {
    a: control("button.choice", "←", faces.a, () => vote("a")),
    b: control("button.choice", "→", faces.b, () => vote("b")),
    tie: control("button.tie", "↓", "Tie", () => vote("tie")),
  };
  const undoButton = control("button", "U", "Undo", takeBack);
  const untagged =
    "Votes from this page have no tags, so a view that selects by tag leaves them out.";
  const booth = h(
    "section.booth",
    { hidden: true },
    h("h2", {}, "Which is better?"),
    h(
      "div.duel",
      { "aria-live": "polite", "aria-atomic": "true" },
      h("div.option", {}, choices.a, abouts.a),
      h("span.or", {}, "or"),
      h("div.option", {}, choices.b, abouts.b),
    ),
    h("div.actions", {}, choices.tie, control("button", "S", "Skip", advance), undoButton),
    tally,
    nameField(),
    goals(goal),
    view !== "default" && h("p.hint", {}, untagged),
  );
  let showing = null;
  let glancing = null;

  function present(pair) {
    showing = pair;
    for (const side of ["a", "b"]) {
      const details = supply.detailsOf(pair?.[side]);
      redraw(faces[side], picture(details), pair && named(pair[side]));
      redraw(abouts[side], description(details), outLink(details));
      animate(faces[side], { opacity: [0, 1], translate: ["0 6px", "0 0"] }, 180);
    }
    const lock = (locked) => Object.values(choices).forEach((each) => (each.ariaDisabled = locked));
    lock("true");
    clearTimeout(glancing);
    if (pair) glancing = setTimeout(() => lock("false"), GLANCE);
  }

  function show(reason) {
    const pair = supply.current();
    if (pair !== showing) present(pair);
    if (!pair && !reason) return;
    const add = h("a.button.primary", { href: link({ screen: "setup" }) }, "Add items");
    booth.hidden = !pair && !votesOn(board).get().count;
    redraw(lacking, !pair && notice("No pair to vote on", reason, reason === TOO_FEW && add));
  }

  function advance() {
    supply.advance();
    show();
  }

  function vote(outcome) {
    if (!showing) return;
    cast(board, showing, outcome);
    const boxShadow = ["0 0 0 4px var(--accent)", "0 0 0 4px transparent"];
    animate(choices[outcome], { boxShadow }, GLANCE);
    advance();
  }

  function takeBack() {
    const undone = undo(board);
    if (!undone) return;
    supply.putBack({ a: undone.a, b: undone.b });
    show();
  }

  votesOn(board).watch(({ count, latest }) => {
    undoButton.ariaDisabled = String(!latest.length);
    setText(tally, `${counted(count, "vote")} from you`);
  }, signal);
  listen(
    {
      ArrowLeft: () => vote("a"),
      ArrowRight: () => vote("b"),
      ArrowDown: () => vote("tie"),
      s: advance,
      u: takeBack,
    },
    signal,
  );
  return h("div.voting", {}, h("div.stack", {}, booth, lacking), progress(feed, signal));
}
