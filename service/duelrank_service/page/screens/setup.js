// Add items to a board, change the size of its top, and share it.

import { go, link } from "../address.js";
import { h } from "../dom.js";
import { addItems, itemsForm, setTop } from "../parts/items-form.js";
import { firstEvent, snippet } from "../parts/notice.js";

export function setupScreen({ place: { board, view }, feed, signal }) {
  async function save({ items, top }) {
    if (items.length) await addItems(board, items);
    // The values of a split view share its options.
    if (String(top) !== form.top.defaultValue) await setTop(board, view.split(":")[0], top);
    go(link({ screen: items.length ? "vote" : "" }));
  }

  const form = itemsForm({ action: "Save", save });
  feed.watch(({ ranking }) => ranking && (form.top.defaultValue = ranking.top.k), signal);
  const address = (changes) => location.origin + link(changes);
  const frame =
    `<iframe title="Leaderboard" width="720" height="520"\n` +
    `  src="${address({ embed: 1 })}">\n</iframe>`;
  const card = (title, ...content) => h("section.card.stack", {}, h("h2", {}, title), ...content);
  return h(
    "div.columns",
    {},
    card(
      "Add items",
      h("p.muted", {}, "New items come up for a vote, and get a rank with their first result."),
      form.element,
    ),
    h(
      "div.stack",
      {},
      card("Invite voters", snippet(address({ screen: "vote" }))),
      card("Embed the table", snippet(frame)),
      card("Send events", firstEvent(board)),
    ),
  );
}
