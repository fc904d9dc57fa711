// Requests to the service, with the token if it wants one.

import { ROOT, here, queryOf } from "./address.js";
import { askForToken } from "./parts/token.js";
import * as state from "./state.js";

/** `status` is 0 when no answer came. `code` is absent unless the service itself answered. */
export class ApiError extends Error {
  constructor(status, message, code) {
    super(message);
    Object.assign(this, { status, code });
  }

  /** Whether the same request may succeed later. */
  get passing() {
    return !this.code || this.status === 408 || this.status >= 500;
  }
}

// Browsers resolve "." and ".." in a path however they are escaped. The service trims the space.
const segment = (name) => encodeURIComponent(/^\.\.?$/.test(name) ? ` ${name}` : name);

/** The address of `v1/boards/PARTS…?QUERY`. */
export const route = (parts, query = {}) =>
  [`${ROOT}v1/boards`, ...parts.map(segment)].join("/") + queryOf(query);

export const fileRoute = (parts, query) => [`${ROOT}v1/files`, ...parts].join("/") + queryOf(query);

const token = () => state.typedToken.get() ?? state.invitation.get();

function unreachable() {
  throw new ApiError(0, "The server cannot be reached.");
}

function attempt(path, sent, { method = "GET", body, signal, headers, timeout }) {
  const json = body && !(body instanceof Blob);
  return fetch(path, {
    method,
    body: json ? JSON.stringify(body) : body,
    signal: AbortSignal.any([signal, timeout && AbortSignal.timeout(timeout)].filter(Boolean)),
    headers: {
      ...headers,
      ...(sent && { Authorization: `Bearer ${sent}` }),
      ...(json && { "Content-Type": "application/json" }),
    },
  }).catch(unreachable);
}

/** A request with a `signal` is a screen's own. Others follow a click, and `insist` on a token. */
export async function request(path, options = {}) {
  const { signal, insist = !signal } = options;
  for (;;) {
    const sent = token();
    const response = await attempt(path, sent, options);
    if (response.ok) return response;
    const { status } = response;
    const { error, rejected } = await response.json().catch(() => ({}));
    const message = rejected?.[0]?.reason ?? error?.message ?? `The server answered ${status}.`;
    const failure = (text) => new ApiError(status, text, error?.code);
    if (status !== 401 && !(status === 403 && sent)) throw failure(message);
    if (status === 401 && token() === sent && state.invitation.get()) state.typedToken.set(null);
    if (token() !== sent) continue; // There is another token to try by now.
    // A voter on a private server votes without the ranking, and is not asked for more.
    if (status === 403 && here().screen === "vote") throw failure(message);
    const refusal =
      status === 403
        ? "This needs the main token, not the one for voting."
        : "The server does not know that token.";
    if (!(await askForToken(sent && refusal, insist)))
      throw failure(`This needs a token.${insist ? "" : " Reload the page to enter one."}`);
  }
}

/** The answer's JSON, or null if it has none. */
export async function call(path, options) {
  const response = await request(path, options);
  return response.status === 204 ? null : response.json().catch(unreachable);
}

export const get = (path, signal) => call(path, { signal });

export const send = (method, path, body) => call(path, { method, body });

export async function listBoards(signal) {
  const { boards } = await get(route([]), signal);
  state.boards.set(boards);
  return boards;
}

export function titleOf(board) {
  return state.boards.get().find(({ name }) => name === board)?.title || board;
}
