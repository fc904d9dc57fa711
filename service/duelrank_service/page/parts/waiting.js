// Says on every screen that votes wait, or that one was refused.

import { h, redraw } from "../dom.js";
import { counted } from "../format.js";
import { declined, delay, outbox, refusal } from "../state.js";

export function waitingVotes() {
  const element = h("div.toasts", { "aria-live": "polite" });
  const button = (label, onclick) => h("button.small", { onclick }, label);
  const toast = (text, control) => h("p.toast", {}, h("span", {}, text), control);

  function draw() {
    const waiting = delay.get() ? outbox.all().length : 0;
    const advice = outbox.durable() ? "Kept in this browser until then." : "Keep this tab open.";
    const enter = delay.get() === "token" && button("Enter a token", () => declined.set(false));
    const dismiss = button("Dismiss", () => refusal.set(null));
    redraw(
      element,
      waiting > 0 && toast(`${counted(waiting, "vote")} waiting to be sent. ${advice}`, enter),
      refusal.get() && toast(refusal.get(), dismiss),
    );
  }
  for (const source of [outbox, delay, refusal]) source.watch(draw);
  return element;
}
