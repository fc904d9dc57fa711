// Numbers as people read them.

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

export const record = ({ wins, losses, ties }) => [wins, losses, ties].map(count).join(" – ");

export function moment(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return today ? date.toLocaleTimeString() : date.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

/** An axis that covers the values and ends on round numbers. `at` maps it to 0…1. */
export function axis(values, steps = 5) {
  const [least, most] = [Math.min(...values) - 1, Math.max(...values) + 1];
  const rough = Math.max(1, (most - least) / steps);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((multiple) => multiple * unit >= rough);
  const [low, high] = [Math.floor(least / step) * step, Math.ceil(most / step) * step];
  const ticks = Array.from({ length: Math.round((high - low) / step) + 1 }, (_, i) => low + i * step);
  return { low, high, ticks, at: (value) => (value - low) / (high - low) };
}
