// Add items, and rename, merge, hide, anchor or erase those that there are.

import { go, link, reload, remember } from "../../address.js";
import { send } from "../../api.js";
import { h, named, redraw, setText } from "../../dom.js";
import * as format from "../../format.js";
import { addItems, forgetAlias, hide, setAnchor, viewPath } from "../../organising/changes.js";
import { editItem, eraseItem } from "../../organising/item.js";
import { listFields } from "../../organising/list.js";
import { detailsText } from "../../parts/details.js";
import { action, form, primary } from "../../parts/form.js";
import { card } from "../../parts/notice.js";
import { pager } from "../../parts/pager.js";
import { throttle } from "../../timing.js";

const PAGE = 20;

function adding({ place: { board, view }, options }) {
  const list = listFields();
  list.top.defaultValue = options.top;

  async function save() {
    const [items, top] = [await list.items(), list.top.valueAsNumber];
    if (!items) return;
    if (items.length) await addItems(board, items);
    if (top !== options.top) await send("PATCH", viewPath(board, view), { top });
    go(link({ screen: items.length ? "vote" : "" }));
  }
  const about = "New items come up for a vote, and get a rank with their first result.";
  return card(
    "Add items",
    h("p.muted", {}, about),
    form({ actions: primary("Save"), save }, list.fields),
  );
}

const entry = (words, ...controls) =>
  h("li", {}, h("div", {}, words), h("div.actions", {}, controls));

/** A button whose `work` has the screen read again, unless it resolves to null. */
function change(item, label, work) {
  const save = async () => (await work()) === null || reload();
  return action(label, save, { "aria-label": `${label} ${item}` });
}

const mark = ({ hidden, rating }) => (hidden ? "hidden" : rating === undefined ? "no result" : "");

function listing({ place, feed, signal, options }) {
  const { board } = place;
  const [list, message] = [h("ul.entries"), h("p.nothing")];
  const search = h("input", {
    type: "search",
    placeholder: "Search items",
    "aria-label": "Search items",
    value: place.search,
    oninput: throttle(() => signal.aborted || read(0), 200),
  });
  const foot = pager("item", (direction) => read(Math.max(0, offset + direction * PAGE)));
  let offset, reading, drawn;

  const row = (each) =>
    entry(
      [named(each.item), " ", h("span.tag", {}, mark(each))],
      change(each.item, "Edit", () => editItem(place, each, options)),
      change(each.item, each.hidden ? "Show" : "Hide", () => hide(board, each.item, !each.hidden)),
      change(each.item, "Erase", () => eraseItem(board, each.item, options)),
    );

  function draw({ items, total }) {
    const text = JSON.stringify(items.map((each) => [each.item, mark(each), detailsText(each)]));
    if (text !== drawn) redraw(list, items.map(row));
    drawn = text;
    setText(message, items.length ? "" : "No items.");
    foot.update(offset, items.length, total);
  }

  function read(to) {
    offset = to;
    const query = { search: search.value.trim(), offset };
    remember(query);
    reading?.abort();
    reading = new AbortController();
    const fail = (error) => setText(message, error.message);
    const until = AbortSignal.any([signal, reading.signal]);
    feed.poll(["items"], { ...query, limit: PAGE }, { signal: until, draw, fail });
  }

  read(Math.max(0, parseInt(place.offset, 10) || 0));
  return h("section.card.flush", {}, h("div.table-tools", {}, search), list, message, foot.element);
}

function changesMade({ place: { board, view }, options: { hidden, aliases, anchor } }) {
  const made = (item, words, ...controls) =>
    entry([named(item), h("span.hint", {}, words)], ...controls);
  const entries = [
    ...hidden.map((item) =>
      made(
        item,
        " is hidden",
        change(item, "Unhide", () => hide(board, item, false)),
      ),
    ),
    ...Object.entries(aliases).map(([old, name]) =>
      made(
        old,
        [" is now ", named(name)],
        change(old, "Restore", () => forgetAlias(board, old)),
      ),
    ),
    ...Object.entries(anchor).map(([item, rating]) =>
      made(
        item,
        ` is anchored at ${format.rating(rating)}`,
        change(item, "Release", () => setAnchor(board, view, item, null)),
      ),
    ),
  ];
  return entries.length > 0 && card("Hidden, renamed and anchored", h("ul.entries", {}, entries));
}

export const itemsSection = (context) =>
  h("div.columns", {}, h("div.stack", {}, adding(context), changesMade(context)), listing(context));
