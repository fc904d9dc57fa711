// The question for a token.

import { h } from "../dom.js";
import { declined, typedToken } from "../state.js";
import { ask, field, primary } from "./form.js";

let asking = null;

/** Resolves to whether a token was given. Requests that fail together share one dialog. */
export async function askForToken(refusal, insist) {
  // Requests that repeat by themselves must not bring back a dialog that was dismissed.
  if (declined.get() && !insist) return false;
  asking ??= showDialog(refusal).finally(() => (asking = null));
  declined.set(!(await asking));
  return !declined.get();
}

function showDialog(refusal) {
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[ -~]+",
    autocomplete: "off",
  });
  return ask(
    "This server needs a token",
    { actions: primary("Continue"), save: () => typedToken.set(input.value.trim()) },
    h("p.muted", {}, "Whoever runs it can give you one. It is kept until you close this tab."),
    refusal && h("p.error", { role: "alert" }, refusal),
    field("Token", input),
  );
}
