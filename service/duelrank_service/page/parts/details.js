// What an organiser has said about an item. It all stays text, and leads only to the web.

import { h, named } from "../dom.js";

const web = (url) => /^https?:\/\//i.test(url ?? "");

export const detailsText = (row) =>
  JSON.stringify([row.description, row.link, row.image, row.attributes]);

export const sameDetails = (one, other) => detailsText(one) === detailsText(other);

export function picture({ image }, attributes = {}) {
  const onerror = ({ target }) => (target.hidden = true);
  const discreet = { referrerpolicy: "no-referrer", alt: "", ...attributes, onerror };
  return web(image) && h("img.picture", { ...discreet, src: image });
}

export function outLink({ link }) {
  const attributes = { href: link, target: "_blank", rel: "noopener noreferrer" };
  return web(link) && h("a.out", attributes, named(link.replace(/^https?:\/\/|\/$/gi, "")));
}

export const description = ({ description: text }) =>
  text && h("p.description", { dir: "auto" }, text);

/** `address("NAME:VALUE")` makes each a link. */
export const attributeChips = ({ attributes = {} }, address) =>
  Object.entries(attributes).map(([name, value]) => {
    const title = `${name}: ${value}`;
    const href = address?.(`${name}:${value}`);
    return h(href ? "a.chip" : "span.chip", { href, title }, named(value));
  });

/** Something that was chosen, which a click removes. */
export const removable = (text, onclick, attributes = {}) =>
  h(
    "button.chip",
    { type: "button", "aria-label": `Remove ${text}`, onclick, ...attributes },
    named(text),
    h("span", { "aria-hidden": "true" }, "×"),
  );
