// How few results hold the top in place. It costs the service several fits, so it waits for a click.

import { get, route } from "../api.js";
import { h, named, redraw } from "../dom.js";
import { count, sentence } from "../format.js";

function words({ events, leaves, enters }, ranking) {
  const top = ranking.top.k === 1 ? "first place" : `the top ${ranking.top.k}`;
  if (events == null) return `No small set of results was found whose loss would change ${top}.`;
  const [out, into] = [leaves, enters].map((item) => h("strong", {}, named(item)));
  const few = `${count(events)} of the ${count(Math.round(ranking.events))} results`;
  return [`Without a well-chosen ${few}, `, into, " would replace ", out, ` in ${top}.`];
}

export function fragility(feed, signal) {
  const answer = h("p", { "aria-live": "polite" });
  async function ask() {
    if (!element.open) return;
    const { board, view, ranking } = feed;
    redraw(answer, "Trying the ranking without some results…");
    const found = await get(route([board, "fragility"], { view }), signal).catch((error) => error);
    redraw(answer, found instanceof Error ? sentence(found.message) : words(found, ranking));
  }
  const summary = h("summary", {}, "How fragile is the top?");
  const element = h("details.fragility", { ontoggle: ask }, summary, answer);
  return element;
}
