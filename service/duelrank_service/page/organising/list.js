// A pasted list of things to rank, and the size of the top.

import { h, named, setText } from "../dom.js";
import { counted } from "../format.js";
import { ask, field, primary } from "../parts/form.js";

const NUMBER = /^\(?\d+[.):]\s+/;
const SHEET =
  "Or paste spreadsheet columns: name, and any of description, link, image and your own.";
const FIELDS = ["name", "description", "link", "image"];
const BULLET = /^[-*•–◦▪]\s+/;

/** One or two lines that start like "1. FC Köln" are names, and not a numbered list. */
function namesIn(text) {
  const lines = text
    .split("\n")
    .map((line) => line.normalize().replace(/\s+/g, " ").trim().replace(BULLET, ""))
    .filter(Boolean);
  const numbers = new Set(lines.map((line) => line.match(NUMBER)?.[0]).filter(Boolean));
  const numbered = numbers.size > Math.max(1, lines.length / 2);
  const names = lines.map((line) => (numbered ? line.replace(NUMBER, "") : line));
  return { names: [...new Set(names)], numbered };
}

/** Cells from a spreadsheet, under a header that has `name`. Other columns are attributes. */
function described(text) {
  const cells = text.matchAll(/(?:"((?:[^"]|"")*)"|([^\t\n]*))(\t|\n|$)/g);
  const rows = [[]];
  for (const [, quoted, plain, end] of cells) {
    rows.at(-1).push((quoted?.replaceAll('""', '"') ?? plain).trim());
    if (end !== "\t") rows.push([]);
  }
  const [header, ...body] = rows;
  const keys = header.map((key) => (FIELDS.includes(key.toLowerCase()) ? key.toLowerCase() : key));
  if (keys.length < 2 || !keys.includes("name")) return null;
  return body
    .map((row) => Object.fromEntries(keys.map((key, n) => [key, row[n]]).filter(([key]) => key)))
    .filter(({ name }) => name)
    .map(({ name, description, link, image, ...attributes }) => {
      return { name, description, link, image, attributes };
    });
}

/** Ask whether names that differ only by case are one. If so, the first spelling stays. */
async function settleCase(names) {
  const spellings = [...Map.groupBy(names, (name) => name.toLowerCase()).values()];
  const doubtful = spellings.filter((each) => each.length > 1);
  if (!doubtful.length) return names;
  const [merge, keep] = [primary("They are the same"), h("button", {}, "Keep them apart")];
  const line = (each) => h("li", {}, named(each.join(" and ")));
  const list = h("ul", {}, doubtful.map(line));
  const answer = await ask("These differ only by case", { actions: [merge, keep] }, list);
  return answer && (answer === merge ? spellings.map(([first]) => first) : names);
}

export const fittingTop = (items) => Math.max(1, Math.min(10, Math.floor(items / 3)));

/** `typed(count)` hears of the list's length. `items()` is null if its question was dismissed. */
export function listFields(typed) {
  const tally = h("span.hint");
  const list = h("textarea", {
    rows: 6,
    placeholder: "Margherita\nMarinara\nQuattro formaggi",
    spellcheck: "false",
    oninput() {
      const [objects, { names, numbered }] = [described(list.value), namesIn(list.value)];
      const how = objects ? ", with details" : numbered ? ", without their numbers" : "";
      setText(tally, counted((objects ?? names).length, "item") + how);
      typed?.((objects ?? names).length);
    },
  });
  const top = h("input", { type: "number", min: 1, max: 1000, value: 1, required: true });
  const fields = [
    field("Things to rank, one on each line", list, SHEET),
    h("div.actions", {}, h("label.inline", {}, "Find the top", top), tally),
  ];
  const items = async () => described(list.value) ?? settleCase(namesIn(list.value).names);
  return { fields, top, items };
}
