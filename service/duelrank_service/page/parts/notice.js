// What stands in for content that is not there.

import { ROOT } from "../address.js";
import { h } from "../dom.js";

export function notice(title, text, ...more) {
  return h("section.card.notice", {}, h("h2", {}, title), text && h("p.muted", {}, text), ...more);
}

export const card = (title, ...content) =>
  h("section.card.stack", {}, h("h2", {}, title), ...content);

export function snippet(text) {
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
  };
  const button = h("button.small", { type: "button", onclick: copy }, "Copy");
  // Only secure origins have a clipboard.
  return h("div.snippet", {}, h("pre", {}, text), navigator.clipboard && button);
}

export function firstEvent(board) {
  // The name comes from the address, and this text goes into a shell.
  const name = encodeURIComponent(board).replaceAll("'", "%27");
  return [
    snippet(
      `curl --json '{"winner": "oak", "loser": "elm"}' \\\n` +
        `  '${ROOT}v1/boards/${name}/events'`,
    ),
    h(
      "p.hint",
      {},
      "If the server has a token, add ",
      h("code", {}, '--oauth2-bearer "$DUELRANK_TOKEN"'),
      ". The ",
      h("a", { href: `${ROOT}docs` }, "API reference"),
      " has ties, weights, tags and batches.",
    ),
  ];
}
