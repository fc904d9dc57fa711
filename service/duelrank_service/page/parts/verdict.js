// Whether the top is settled, as a gauge and a sentence.

import { h, setText, setVars, svg } from "../dom.js";
import { percent } from "../format.js";

function words({ top: { k, probability, settled, separation }, events }) {
  const top = k === 1 ? "first place" : `top ${k}`;
  const chance =
    k === 1
      ? "The chance that the leader is truly the best"
      : `The chance that exactly these are the best ${k}`;
  if (!events) return ["Nothing compared yet", `The ${top} takes shape with the first votes.`];
  if (probability == null) return [`The ${top} so far`, "This view does not estimate certainty."];
  if (separation == null)
    return ["Too few items to tell", `The ${top} needs more than ${k} ranked to be a contest.`];
  if (settled) return [`The ${top} is settled`, `${chance}.`];
  if (probability >= 0.99)
    return [`The ${top} is still open`, "Some items are not yet ranked against the rest."];
  return [`The ${top} is still open`, `${chance}. It settles at 99%.`];
}

export function verdict() {
  const circle = (name) => svg("circle", { class: name, cx: 32, cy: 32, r: 28, pathLength: 1 });
  const ring = svg(
    "svg",
    { viewBox: "0 0 64 64", "aria-hidden": "true" },
    circle("track"),
    circle("arc"),
  );
  const [figure, title, detail] = [h("strong"), h("h2", { "aria-live": "polite" }), h("p.muted")];
  const element = h(
    "div.verdict",
    {},
    h("div.gauge", {}, ring, figure),
    h("div", {}, title, detail),
  );

  function update(ranking) {
    const { probability, separation, settled } = ranking.top;
    const chance = separation == null ? null : probability;
    const [headline, explanation] = words(ranking);
    element.classList.toggle("settled", settled);
    setVars(element, { chance: chance ?? 0 });
    setText(figure, percent(chance));
    setText(title, headline);
    setText(detail, explanation);
  }
  return { element, update };
}
