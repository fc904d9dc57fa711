// A pasted list of things to rank, and the size of the top.

import { h, named, setText } from "../dom.js";
import { counted } from "../format.js";
import { ask, field, primary } from "../parts/form.js";

const NUMBER = /^\(?\d+[.):]\s+/;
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
      const { names, numbered } = namesIn(list.value);
      setText(tally, counted(names.length, "item") + (numbered ? ", without their numbers" : ""));
      typed?.(names.length);
    },
  });
  const top = h("input", { type: "number", min: 1, max: 1000, value: 1, required: true });
  const fields = [
    field("Things to rank, one on each line", list),
    h("div.actions", {}, h("label.inline", {}, "Find the top", top), tally),
  ];
  return { fields, top, items: () => settleCase(namesIn(list.value).names) };
}
