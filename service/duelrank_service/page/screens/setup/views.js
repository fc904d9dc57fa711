// The rules of the present view, and new views.

import { go, link } from "../../address.js";
import { send } from "../../api.js";
import { h, named } from "../../dom.js";
import { viewName } from "../../format.js";
import { viewPath, viewsOf } from "../../organising/changes.js";
import { action, ask, check, dangerous, field, form, primary } from "../../parts/form.js";
import { card } from "../../parts/notice.js";

// A kind of option: its input's attributes from a value, and the value from that input.
const TEXT = { show: (value) => ({ value }), read: ({ value }) => value.trim() || null };
const NUMBER = {
  show: (value) => ({ type: "number", min: 1, value }),
  read: ({ value }) => (value ? Number(value) : null),
};
const flag = (on, off) => ({
  show: (value) => ({ type: "checkbox", checked: value === on }),
  read: ({ checked }) => (checked ? on : off),
});
const TAGS = {
  show: (where) => ({
    value: Object.entries(where)
      .flatMap(([tag, values]) => [values].flat().map((value) => `${tag}=${value}`))
      .join("; "),
  }),
  read({ value }) {
    const where = new Map();
    for (const term of value.split(";").filter((each) => each.trim())) {
      const [, tag, wanted] = term.match(/^\s*(.+?)\s*=\s*(.+?)\s*$/) ?? [];
      if (!tag) throw new Error(`Write “${term.trim()}” as tag=value.`);
      where.set(tag, [...(where.get(tag) ?? []), wanted]);
    }
    return Object.fromEntries(where);
  },
};

const GROUPS = {
  "Who gets a rank": [
    ["top", NUMBER, "Size of the top"],
    ["min_games", NUMBER, "Fewest games", "With fewer, an item has a rating but no rank."],
    ["active_within", TEXT, "Active within", "Such as 30d or 2y. Idle items get no rank."],
  ],
  "Which results count": [
    ["since", TEXT, "Since", "A date, such as 2026-08-01"],
    ["as_of", TEXT, "As of", "A date. Later results are left out."],
    ["window", TEXT, "Only the last", "Such as 30d"],
    ["where", TAGS, "Only with the tags", "Such as category=code; language=en"],
    ["split", TEXT, "Split by the tag", "Each of its values also gets a ranking."],
  ],
  "How they count": [
    ["drift", TEXT, "Drift", "auto lets ratings change over time."],
    ["half_life", TEXT, "Half-life", "Or the age at which a result counts half, such as 90d"],
    ["ties", flag("model", "half"), "A tie is an outcome of its own"],
    ["margins", flag(true, false), "Use the scores, not only who won"],
    ["side_advantage", flag(true, false), "Allow for the first side's advantage"],
  ],
};

function rules({ board, view }, options) {
  const edited = new Map();
  function control([name, kind, label, hint]) {
    const oninput = () => edited.set(name, () => kind.read(input));
    const input = h("input", { ...kind.show(options[name]), oninput });
    return input.type === "checkbox" ? check(label, input) : field(label, input, hint);
  }
  const group = ([title, each]) => [h("h3", {}, title), h("div.fields", {}, each.map(control))];

  async function save() {
    const changes = Object.fromEntries([...edited].map(([name, read]) => [name, read()]));
    await send("PATCH", viewPath(board, view), changes);
    go(link({ view }));
  }
  return form({ actions: primary("Save"), save }, Object.entries(GROUPS).flatMap(group));
}

function newView({ board }, options) {
  const pattern = "[A-Za-z0-9][A-Za-z0-9_.\\-]{0,63}";
  const name = h("input", { required: true, pattern, placeholder: "this-season" });

  async function save() {
    if (Object.hasOwn(await viewsOf(board), name.value))
      throw new Error("A view has this name already.");
    await send("PUT", viewPath(board, name.value), options);
    go(link({ view: name.value, screen: "setup", section: "views" }));
  }
  const hint = "Letters, digits, dots and dashes. It starts as a copy of this view.";
  return form({ actions: h("button", {}, "Add view"), save }, field("Its name", name, hint));
}

function removal({ board, view }) {
  async function save() {
    await send("DELETE", viewPath(board, view));
    go(link({ view: "default", screen: "setup", section: "views" }));
  }
  const warning = h("p", {}, "The board keeps every result.");
  const confirm = () =>
    ask(`Delete the view ${view}?`, { actions: dangerous("Delete"), save }, warning);
  return action("Delete this view", confirm);
}

export function viewsSection({ place: { board, view: shown }, options }) {
  const place = { board, view: shown.split(":")[0] };
  const about = "A view ranks the same results by other rules, such as one season or one category.";
  return h(
    "div.stack",
    {},
    card(
      ["Rules of ", named(viewName(place.view))],
      rules(place, options),
      place.view !== "default" && removal(place),
    ),
    card("Another view", h("p.muted", {}, about), newView(place, options)),
  );
}
