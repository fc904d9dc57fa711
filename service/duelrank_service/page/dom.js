// Build elements. Strings become text nodes, so a user's name is never read as markup.

const present = (children) => children.flat().filter((child) => child || child === 0);

function build(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "vars") setVars(element, value);
    else if (value !== false && value != null)
      element.setAttribute(key, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

/** `h("p.note", {id: "x"}, "text")`. The attribute `vars` sets CSS custom properties. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  return build(element, attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** A user's text, isolated so that its direction cannot reorder the words around it. */
export const named = (text) => h("bdi", {}, text);

export function setVars(element, vars) {
  for (const [key, value] of Object.entries(vars)) element.style.setProperty(`--${key}`, value);
}

/** Leave equal text alone: rewriting it would drop a selection and wake a screen reader. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Replace an element's children. A focused link stays focused if it is drawn again. */
export function redraw(parent, ...children) {
  const href = parent.contains(document.activeElement) && document.activeElement.href;
  parent.replaceChildren(...present(children));
  if (!href) return;
  const links = [...parent.querySelectorAll("a")];
  links.find((link) => link.href === href)?.focus({ preventScroll: true });
}

export function animate(element, frames, duration) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  element.animate(frames, { duration, easing: "cubic-bezier(0.3, 0, 0.2, 1)" });
}
