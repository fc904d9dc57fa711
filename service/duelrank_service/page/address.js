// What the page shows is all in its address, so that any screen can be linked to.

/** Where the page is served, which behind a proxy may be any path. */
export const ROOT = new URL("..", import.meta.url);

export function here() {
  return { view: "default", ...Object.fromEntries(new URLSearchParams(location.search)) };
}

/** Every value of a parameter that may be repeated. */
export const listed = (name) => new URLSearchParams(location.search).getAll(name);

/** `?NAME=VALUE…`, without empty values. A list repeats its name. */
export function queryOf(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    [value].flat().map((each) => [name, each]),
  );
  const query = new URLSearchParams(pairs.filter(([, value]) => value));
  return query.size ? `?${query}` : "";
}

/** The address of another screen of the present board and view. */
export function link(changes = {}) {
  const { board, view } = here();
  const place = { board, view, ...changes };
  return ROOT + queryOf({ ...place, view: place.view !== "default" && place.view });
}

export const HOME = `${ROOT}?screen=boards`;

const keepScroll = () => history.replaceState({ scroll: scrollY }, "");

export function go(href) {
  keepScroll();
  history.pushState(null, "", href);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Record a change that the screen has already made. */
export function remember(changes) {
  const kept = [...new URLSearchParams(location.search)].filter(([name]) => !(name in changes));
  const query = new URLSearchParams([...kept, ...new URLSearchParams(queryOf(changes))]);
  history.replaceState(history.state, "", query.size ? `${ROOT}?${query}` : ROOT);
}

/** Draw the present screen afresh, in the same place. */
export function reload(changes = {}) {
  keepScroll();
  remember(changes);
  dispatchEvent(new PopStateEvent("popstate"));
}

// A browser sends no fragment to any server, so a token there reaches no log and no referrer.
export const withToken = (href, token) => `${href}#${new URLSearchParams({ token })}`;

/** Take an invitation's token out of the address, so that it is not shared by accident. */
export function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) remember({});
  return /^[ -~]+$/.test(token ?? "") ? token : null;
}

/** Go back to where the reader was. A browser would try before the content has come. */
export function restoreScroll(signal) {
  const wanted = history.state?.scroll ?? 0;
  scrollTo(0, wanted);
  if (!wanted) return;
  const observer = new ResizeObserver(() => scrollTo(0, wanted));
  observer.observe(document.body);
  const stop = () => observer.disconnect();
  signal.addEventListener("abort", stop);
  for (const kind of ["wheel", "pointerdown", "keydown"]) addEventListener(kind, stop, { signal });
}

export function followLinks() {
  history.scrollRestoration = "manual";
  addEventListener("scrollend", keepScroll);
  addEventListener("click", (event) => {
    const anchor = event.target.closest("a");
    const plain = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
    if (!plain || !anchor || anchor.target || anchor.href.split("?")[0] !== ROOT.href) return;
    event.preventDefault();
    go(anchor.href);
  });
}
