// Ratings over time: a line for each item, with its 95% band where that is known.

import { h, named, redraw, setVars, svg } from "../dom.js";
import * as format from "../format.js";

export const COLOURS = 6; // that styles/charts.css has

const nearest = (points, x) =>
  points.reduce((best, each) => (Math.abs(each.x - x) < Math.abs(best.x - x) ? each : best));

const path = (points, y) => points.map((point) => `${point.x},${1 - point[y]}`);

/** Early bands can be many times as wide as all later movement, and are cut off at the edge. */
function axisOf(points) {
  const ratings = points.map(({ rating }) => rating);
  const reach = points.map((each) => (each.rating_high ?? each.rating) - each.rating);
  const usual = reach.sort((one, other) => one - other)[Math.floor(reach.length / 2)];
  return format.axis([Math.min(...ratings) - usual, Math.max(...ratings) + usual], 6);
}

/** `curves` are `[item, points]`, each with a point at least. `when(time)` writes a time. */
export function historyChart(curves, when) {
  const all = curves.flatMap(([, points]) => points);
  const times = all.map(({ time }) => Date.parse(time));
  const [start, end, scale] = [Math.min(...times), Math.max(...times), axisOf(all)];
  const placed = (point) => ({
    ...point,
    x: (Date.parse(point.time) - start) / (end - start || 1),
    y: scale.at(point.rating),
    low: scale.at(point.rating_low ?? point.rating),
    high: scale.at(point.rating_high ?? point.rating),
  });
  const lines = curves.map(([item, points], n) => ({
    item,
    points: points.map(placed),
    tone: `tone-${n % COLOURS}`,
    marker: h(`i.marker.tone-${n % COLOURS}`),
  }));
  const readout = h("p.key.readout");

  function pointAt(x) {
    const { time } = nearest(
      lines.flatMap(({ points }) => points),
      x,
    );
    const figures = lines.map(({ item, points, tone, marker }) => {
      const point = nearest(points, x);
      marker.hidden = time < points[0].time || time > points.at(-1).time;
      setVars(marker, { x: point.x, y: point.y });
      const margin = point.rating_low == null ? "" : ` ${format.margin(point)}`;
      const value = marker.hidden ? "–" : format.rating(point.rating) + margin;
      return h("span", {}, h(`i.${tone}`), named(item), h("strong", {}, value));
    });
    redraw(readout, h("span", {}, when(time)), figures);
  }

  function follow({ currentTarget, clientX }) {
    const { left, width } = currentTarget.getBoundingClientRect();
    pointAt((clientX - left) / width);
  }

  const shapes = ({ points, tone }) => {
    const band = [...path(points, "high"), ...path(points, "low").reverse()];
    const line = svg("polyline", { points: path(points, "y").join(" ") });
    return svg("g", { class: tone }, svg("polygon", { points: band.join(" ") }), line);
  };
  const course = ([item, points]) =>
    `${item} went from ${format.rating(points[0].rating)} to ${format.rating(points.at(-1).rating)}`;
  const level = (tick) =>
    h("div.level", { vars: { y: scale.at(tick) } }, h("span", {}, format.rating(tick)));
  const canvas = h(
    "div.canvas",
    {
      role: "img",
      "aria-label": curves.map(course).join(". "),
      onpointermove: follow,
      onpointerdown: follow,
      onpointerleave: ({ pointerType }) => pointerType === "mouse" && pointAt(1),
    },
    scale.ticks.map(level),
    svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, lines.map(shapes).reverse()),
    lines.map(({ marker }) => marker),
  );
  pointAt(1);
  const ends = h("div.ends", {}, h("span", {}, when(start)), h("span", {}, when(end)));
  return h("figure.history", {}, canvas, ends, h("figcaption", {}, readout));
}
