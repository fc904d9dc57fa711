// Numbers and names as people read them.

export const count = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });

export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export const rating = (value) => String(Math.round(value)).replace("-", "−");

/** An estimate is never shown as certain, nor as the 99% that settles a top before it is. */
export function percent(probability) {
  if (probability == null) return "–";
  if (probability > 0.995) return ">99%";
  if (probability < 0.005) return "<1%";
  return `${Math.min(Math.round(probability * 100), probability < 0.99 ? 98 : 99)}%`;
}

export function rankRange({ best_rank: best, worst_rank: worst }) {
  if (best == null) return "–";
  return best === worst ? count(best) : `${count(best)}–${count(worst)}`;
}

export const margin = (row) => `±${rating((row.rating_high - row.rating_low) / 2)}`;

export const games = ({ wins, losses, ties }) => wins + losses + ties;

export const record = ({ wins, losses, ties }) => [wins, losses, ties].map(count).join("–");

export const results = ({ wins, losses, ties }) =>
  `${count(wins)} won, ${count(losses)} lost, ${count(ties)} tied`;

export function moment(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return today
    ? date.toLocaleTimeString()
    : date.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

/** An axis a little wider than the values, with ticks on round numbers. `at` maps it to 0…1. */
export function axis(values, steps) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const slack = 1 + (most - least) * 0.04;
  const [low, high] = [least - slack, most + slack];
  const rough = Math.max(1, (high - low) / steps);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((multiple) => multiple * unit >= rough);
  const ticks = [];
  for (let tick = Math.ceil(low / step) * step; tick <= high; tick += step) ticks.push(tick);
  return { low, high, ticks, at: (value) => (value - low) / (high - low) };
}

/** A part of a split view is called by its own value. */
export function viewName(name) {
  const [view, ...value] = name.split(":");
  if (!value.length) return view === "default" ? "Overall" : view;
  return view === "default" ? value.join(":") : `${value.join(":")} (${view})`;
}

/** Without case or accents, for comparing names. */
export const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** The service's messages start in lower case, and have no full stop. */
export const sentence = (text) =>
  text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

export const day = (time) =>
  new Date(time).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
