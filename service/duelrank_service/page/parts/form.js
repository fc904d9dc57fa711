// Forms, dialogs and buttons that wait for the service, and show why it refused.

import { h, setText } from "../dom.js";

/** A labelled control. The hint is outside the label, so that it is not part of its name. */
export const field = (label, control, hint) =>
  h("div.field", {}, h("label", {}, label, control), hint && h("p.hint", {}, hint));

export const check = (label, control) => h("label.check", {}, control, label);

export const options = (choices, chosen) =>
  choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label));

/** `save(button)` may throw, and its message is then shown. `actions` are its buttons. */
export function form({ actions, save }, ...fields) {
  const error = h("p.error", { role: "alert" });
  let busy = false;

  async function submit(event) {
    event.preventDefault();
    if (busy) return;
    setText(error, "");
    element.ariaBusy = busy = true;
    try {
      await save(event.submitter);
    } catch ({ message }) {
      setText(error, message);
    }
    element.ariaBusy = busy = false;
  }

  const buttons = h("div.actions", {}, actions);
  const element = h("form.stack", { onsubmit: submit }, ...fields, error, buttons);
  return element;
}

export const primary = (label) => h("button.primary", {}, label);

export const dangerous = (label) => h("button.danger", {}, label);

/** One button that does something at the service. */
export function action(label, save, attributes = {}) {
  const element = form({ actions: h("button.small", attributes, label), save });
  element.className = "lone";
  return element;
}

/** A form in a dialog. Resolves to the button that saved it, or to null if it was dismissed. */
export function ask(title, { actions, save }, ...fields) {
  let chosen = null;
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  async function finish(button) {
    await save?.(button);
    chosen = button;
    dialog.close();
  }
  const body = form({ actions: [actions, cancel].flat(), save: finish }, ...fields);
  body.prepend(h("h2", {}, title));
  const dialog = h("dialog", { "aria-label": body.firstChild.textContent }, body);
  document.body.appendChild(dialog).showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(chosen);
    });
  });
}
