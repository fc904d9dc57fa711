// Says whether what is on the screen is current.

import { h, setText } from "../dom.js";
import { moment } from "../format.js";

const LABELS = {
  connecting: "Connecting",
  live: "Live",
  stale: "Stale",
  lost: "Reconnecting",
  private: "Private",
  paused: "Paused",
};

export function statusLight(feed, signal) {
  const light = h("span.status", { role: "status" });
  feed.watch(({ state }) => {
    light.dataset.state = state;
    setText(light, LABELS[state]);
  }, signal);
  return light;
}

export function pauseButton(feed, signal) {
  const toggle = () => (feed.state === "paused" ? feed.resume() : feed.pause());
  const button = h("button.small.quiet", { onclick: toggle });
  feed.watch(({ state }) => setText(button, state === "paused" ? "Resume" : "Pause"), signal);
  return button;
}

function warning({ state, ranking, problem }) {
  const age = ranking?.published_at ? ` This ranking is from ${moment(ranking.published_at)}.` : "";
  if (problem) return problem;
  if (state === "lost") return `The connection is lost. Trying again.${age}`;
  return state === "stale" ? `No scheduler is keeping this view up to date.${age}` : "";
}

export function warningBanner(feed, signal) {
  const banner = h("p.banner", { role: "alert" });
  feed.watch(() => setText(banner, warning(feed)), signal);
  return banner;
}
