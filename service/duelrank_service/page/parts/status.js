// Says whether what is on the screen is current.

import { h, setText } from "../dom.js";
import { moment, sentence } from "../format.js";
import { date } from "./coverage.js";

const LABELS = {
  connecting: "Connecting",
  live: "Live",
  stale: "Stale",
  lost: "Reconnecting",
  missing: "Not found",
  private: "Private",
  paused: "Paused",
};

export function statusLight(feed, signal) {
  const light = h("span.status", { role: "status" });
  feed.watch(({ state, ranking }) => {
    const past = state === "live" && ranking?.covers.as_of;
    light.dataset.state = past ? "past" : state;
    setText(light, past ? `As of ${date(past)}` : LABELS[state]);
  }, signal);
  return light;
}

export function pauseButton(feed, signal) {
  const toggle = () => (feed.held ? feed.resume() : feed.pause());
  const button = h("button.small.quiet", { onclick: toggle });
  feed.watch(({ held, ranking }) => {
    button.hidden = !held && !ranking;
    setText(button, held ? "Resume" : "Pause");
  }, signal);
  return button;
}

function warning({ state, ranking, problem }) {
  const age = ranking?.published_at ? ` This ranking is from ${moment(ranking.published_at)}.` : "";
  if (state === "missing")
    return `${sentence(problem)} It was deleted, or the address is mistyped.`;
  if (problem) return problem;
  if (state === "lost") return `The connection is lost. Trying again.${age}`;
  return state === "stale" ? `No scheduler is keeping this view up to date.${age}` : "";
}

export function warningBanner(feed, signal) {
  const banner = h("p.banner", { role: "alert" });
  feed.watch(() => setText(banner, warning(feed)), signal);
  return banner;
}
