// What a view covers, in plain words.

import { counted, day, rating } from "../format.js";

const UNITS = { s: "second", m: "minute", h: "hour", d: "day", w: "week", y: "year" };
const YEAR = 365 * 86_400_000;

function duration(text) {
  const [, amount, unit] = text.match(/^([\d.]+)\s*([smhdwy])$/) ?? [];
  return unit ? counted(Number(amount), UNITS[unit]) : text;
}

/** An option's date is as its organiser wrote it: ISO 8601, or Unix seconds. */
export function date(given) {
  if (typeof given === "number") return day(given < 1e11 ? given * 1000 : given);
  return /^\d{4}-\d\d-\d\d$/.test(given) ? day(given) : given;
}

function period({ covers: { since, window, as_of: asOf }, span }) {
  const dates = span?.first ? `from ${day(span.first)} to ${day(span.last)}` : null;
  if (window) return `Results of the last ${duration(window)}${dates ? `, ${dates}` : ""}.`;
  if (since) return `Results since ${date(since)}${asOf ? `, as of ${date(asOf)}` : ""}.`;
  if (asOf) return `The ranking as it stood on ${date(asOf)}.`;
  return dates && day(span.first) !== day(span.last) && `All results, ${dates}.`;
}

function ageing({ covers: { half_life: half, drift, window }, span, fit }) {
  if (half) return `A result counts half after ${duration(half)}.`;
  const pace = fit.drift ? `, by about ${rating(fit.drift.points)} points a year` : "";
  if (drift) return `Ratings change over time${pace}; these are the latest.`;
  const long = span?.first && new Date(span.last) - new Date(span.first) > 2 * YEAR;
  return long && !window && "Old ones count as much as new ones.";
}

export function coverage(ranking) {
  const { where = {}, min_games: games, active_within: active } = ranking.covers;
  const left = ranking.covers.excluded_voters;
  const tags = Object.entries(where).map(([tag, values]) => `${tag} is ${values.join(" or ")}`);
  const needs = [
    games && counted(games, "game"),
    active && `a game in the last ${duration(active)}`,
  ];
  return [
    period(ranking),
    ageing(ranking),
    tags.length > 0 && `Only results where ${tags.join(" and ")}.`,
    left > 0 && `${counted(left, "voter")} left out.`,
    (games || active) && `A rank takes ${needs.filter(Boolean).join(" and ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}
