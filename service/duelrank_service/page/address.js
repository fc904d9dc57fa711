// What the page shows is all in its address, so that any screen can be linked to.

export function here() {
  return { view: "default", ...Object.fromEntries(new URLSearchParams(location.search)) };
}

function address(place) {
  const { view, ...rest } = place;
  const entries = Object.entries(view === "default" ? rest : place).filter(([, value]) => value);
  return entries.length ? `/?${new URLSearchParams(entries)}` : "/";
}

/** The address of another screen of the present board and view. */
export function link(changes = {}) {
  const { board, view } = here();
  return address({ board, view, ...changes });
}

export const HOME = "/?screen=boards";

export function go(href) {
  history.pushState(null, "", href);
  dispatchEvent(new PopStateEvent("popstate"));
  scrollTo(0, 0);
}

/** Record a change that the screen has already made. */
export function remember(changes) {
  history.replaceState(null, "", address({ ...here(), ...changes }));
}

export function followLinks() {
  addEventListener("click", (event) => {
    const anchor = event.target.closest("a");
    const plain = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
    if (!plain || !anchor || anchor.target || anchor.pathname !== "/") return;
    event.preventDefault();
    go(anchor.href);
  });
}
