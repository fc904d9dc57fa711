// A results file: chosen or dropped, read by the service, and shown before anything is stored.

import { fileRoute, send } from "../api.js";
import { h, named, redraw, setText } from "../dom.js";
import { count, counted, day, sentence } from "../format.js";
import { check, field, form, options, primary } from "../parts/form.js";

const MOST_BYTES = 16 << 20;
const COLUMNS = {
  a: "First side",
  b: "Second side",
  winner: "Winner",
  loser: "Loser",
  a_score: "First side's score",
  b_score: "Second side's score",
  contest: "Race or contest",
  item: "Entrant",
  place: "Entrant's place",
  score: "Entrant's score",
  time: "Time",
  voter: "Voter",
};
const CHOICES = {
  case: ["Names that differ only by case", ["merge", "Are the same"], ["keep", "Are different"]],
  better: ["The better score is", ["higher", "Higher"], ["lower", "Lower"]],
  date_order: ["01/02/2024 is", ["dmy", "1 February"], ["mdy", "2 January"]],
  decimal: ["Decimal mark", ["point", "Point"], ["comma", "Comma"]],
};
const LABELS = { a: "Label for a first side's win", b: "Label for a second side's win" };

function result({ sides, places, weight, day: date, voter }) {
  const place = (side) => places[side] ?? Infinity;
  const order = [...sides.keys()].sort((one, other) => place(one) - place(other) || 0);
  const words = order.slice(0, 4).flatMap((side, n) => {
    const ahead = sides.length > 2 ? ", then " : " beat ";
    const join = place(side) === place(order[n - 1]) ? " tied with " : ahead;
    return [n > 0 && join, h("strong", {}, named(sides[side].join(" + ")))];
  });
  const more = sides.length > 4 && `and ${sides.length - 4} more`;
  const rest = [more, weight !== 1 && `× ${count(weight)}`, date && day(date), voter];
  return h("li", {}, words, " ", h("span.hint", {}, rest.filter(Boolean).join(" · ")));
}

/** The service advises flags of the command line, for which the page has controls. */
function withoutFlags(problem) {
  const [cause, ...advice] = problem.split(/\. (?=[A-Z])/);
  const flagged = advice.some((each) => each.includes(" --"));
  return flagged ? `${sentence(cause)} Correct the file, or how it is read.` : sentence(problem);
}

function account(preview) {
  const { problem, events, item_count: items, first_day: first, last_day: last } = preview;
  if (problem) return [h("p.error", { role: "alert" }, withoutFlags(problem))];
  const span = first ? `, from ${day(first)} to ${day(last)}` : "";
  return [
    h("h3", {}, `${counted(events, "result")} among ${counted(items, "item")}${span}`),
    h("p.hint", {}, [`Read as ${preview.layout}.`, ...preview.notes].join(" ")),
    h("ul.samples", {}, preview.samples.map(result)),
  ];
}

/** The reading options, as controls. `changed()` hears of each edit. */
function corrections(changed) {
  const controls = (labels, make) =>
    Object.entries(labels).map(([name, label]) => ({ name, label, control: make(label) }));
  const columns = controls(COLUMNS, () => h("select"));
  const choices = controls(CHOICES, ([, ...each]) =>
    h("select", {}, options([["", "Not given"], ...each])),
  );
  const labels = controls(LABELS, () => h("input"));
  const skip = h("input", { type: "checkbox" });
  const fields = [...columns, ...labels, ...choices].map(({ label, control }) =>
    field([label].flat()[0], control),
  );
  const element = h(
    "details",
    { onchange: changed },
    h("summary", {}, "Change how it is read"),
    h("div.fields", {}, fields),
    check("Leave out rows that cannot be read", skip),
  );
  const given = (some) =>
    some.map(({ name, control }) => [name, control.value.trim()]).filter(([, value]) => value);

  const reading = () => ({
    ...Object.fromEntries(given(choices)),
    column: Object.fromEntries(given(columns)),
    label: Object.fromEntries(given(labels).map((pair) => pair.toReversed())),
    skip_bad: skip.checked,
  });

  function offer(headings) {
    const all = [["", "Automatic"], ...headings.map((name) => [name, name])];
    for (const { control } of columns) redraw(control, options(all, control.value));
  }
  return { element, reading, offer };
}

/** `save({file, reading, preview})` stores the file. `chosen(file, preview)` hears of each preview. */
export function fileForm({ board, action, fields = [], chosen, save }) {
  const input = h("input", { type: "file", onchange: () => choose(input.files[0]) });
  const [caption, report] = [
    h("span", {}, "Drop a results file here, or choose one"),
    h("div.stack"),
  ];
  const rest = h("div.stack", { hidden: true });
  const button = primary(action);
  let file, controls, preview;
  let asked = 0;

  const reading = () => JSON.stringify(controls.reading());

  async function look() {
    const turn = ++asked;
    button.disabled = true;
    redraw(report, h("p.muted", {}, "Reading…"));
    const answer =
      file.size > MOST_BYTES
        ? { problem: "the page takes files of up to 16 MiB; load this one with duelrank load" }
        : await send("POST", fileRoute(["preview"], { board, reading: reading() }), file).catch(
            ({ message }) => ({ problem: message }),
          );
    if (turn !== asked) return;
    preview = answer;
    button.disabled = Boolean(preview.problem);
    controls.element.open ||= Boolean(preview.problem && preview.headings?.length);
    if (preview.headings?.length) controls.offer(preview.headings);
    redraw(report, account(preview));
    chosen?.(file, preview);
  }

  function choose(given) {
    if (!given) return;
    [file, controls] = [given, corrections(look)];
    setText(caption, file.name);
    redraw(rest, report, controls.element, fields);
    rest.hidden = button.hidden = false;
    input.value = ""; // So that the same file can be chosen again, once it is corrected.
    look();
  }

  const drop = (event) => (event.preventDefault(), choose(event.dataTransfer.files[0]));
  const zone = h(
    "label.drop",
    { ondragover: (event) => event.preventDefault(), ondrop: drop },
    caption,
    h("span.hint", {}, "CSV, JSON, Excel, Parquet or PGN, up to 16 MiB"),
    input,
  );
  button.hidden = true;
  return form(
    { actions: button, save: () => save({ file, reading: reading(), preview }) },
    zone,
    rest,
  );
}
