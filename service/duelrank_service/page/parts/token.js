// The token lives in this tab's session storage, and never in an address.

import { h } from "../dom.js";

const KEY = "duelrank-token";

// Browsers may refuse storage to a table that another site embeds.
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

let held = withStorage((storage) => storage.getItem(KEY));
let asking = null;
let declined = false;

export const token = () => held;

/** Resolves to whether a token was given. Requests that fail together share one dialog. */
export async function askForToken(refusal, { insist }) {
  // Reads that repeat by themselves must not bring back a dialog that was dismissed.
  if (declined && !insist) return false;
  asking ??= showDialog(refusal).finally(() => (asking = null));
  declined = !(await asking);
  return !declined;
}

function showDialog(refusal) {
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[ -~]+",
    autocomplete: "off",
  });
  const dialog = h(
    "dialog",
    { "aria-label": "Token" },
    h(
      "form.stack",
      { onsubmit: (event) => (event.preventDefault(), dialog.close("given")) },
      h("h2", {}, "This server needs a token"),
      h("p.muted", {}, "Whoever runs it can give you one. It is kept until you close this tab."),
      refusal && h("p.error", { role: "alert" }, refusal),
      h("label", {}, "Token", input),
      h(
        "div.actions",
        {},
        h("button.primary", {}, "Continue"),
        h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
      ),
    ),
  );
  document.body.appendChild(dialog).showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      if (dialog.returnValue) {
        held = input.value.trim();
        withStorage((storage) => storage.setItem(KEY, held));
      }
      resolve(Boolean(dialog.returnValue));
    });
  });
}
