// An item's rating over time.

import { h, setText, setVars, svg } from "../dom.js";
import * as format from "../format.js";

export function historyChart(history) {
  if (history.length < 2) return h("p.muted", {}, "A chart appears once the rating has a history.");
  const times = history.map(({ time }) => new Date(time).getTime());
  const scale = format.axis(
    history.map(({ rating }) => rating),
    6,
  );
  const points = history.map((entry, place) => ({
    ...entry,
    x: (times[place] - times[0]) / (times.at(-1) - times[0] || 1),
    y: scale.at(entry.rating),
  }));
  const line = points.map(({ x, y }) => `${x},${1 - y}`).join(" ");
  const [marker, readout] = [h("i.marker"), h("span.readout")];

  function point({ x, y, time, rating, rank }) {
    const place = rank == null ? "no rank" : `rank ${format.count(rank)}`;
    setVars(marker, { x, y });
    setText(readout, `${format.moment(time)} · ${format.rating(rating)} · ${place}`);
  }

  function follow(event) {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    const distance = ({ x }) => Math.abs(x - (event.clientX - left) / width);
    point(points.reduce((best, each) => (distance(each) < distance(best) ? each : best)));
  }

  const [first, last] = [points[0], points.at(-1)];
  const label = `The rating went from ${format.rating(first.rating)} to ${format.rating(last.rating)}`;
  point(last);
  return h(
    "figure.history",
    {},
    h(
      "div.canvas",
      {
        role: "img",
        "aria-label": label,
        onpointermove: follow,
        onpointerleave: () => point(last),
      },
      scale.ticks.map((tick) =>
        h("div.level", { vars: { y: scale.at(tick) } }, h("span", {}, format.rating(tick))),
      ),
      svg(
        "svg",
        { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
        svg("polygon", { points: `0,1 ${line} ${last.x},1` }),
        svg("polyline", { points: line }),
      ),
      marker,
    ),
    h("figcaption", {}, h("span", {}, format.moment(first.time)), readout),
  );
}
