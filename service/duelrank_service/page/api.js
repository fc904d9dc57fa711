// Requests to the service, with the token if it wants one.

import { here } from "./address.js";
import { askForToken, token } from "./parts/token.js";

/** `status` is 0 when no answer came. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  /** Whether the same request may succeed later. */
  get passing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

// Browsers resolve "." and ".." in a path however they are escaped. The service trims the space.
const segment = (name) => encodeURIComponent(/^\.\.?$/.test(name) ? ` ${name}` : name);

/** The path of `/v1/boards/PARTS…?QUERY`. */
export function route(parts, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return ["/v1/boards", ...parts.map(segment)].join("/") + (search.size ? `?${search}` : "");
}

export async function request(path, { method = "GET", body, signal, headers: more } = {}) {
  for (;;) {
    const sent = token();
    const headers = {
      ...more,
      ...(sent && { Authorization: `Bearer ${sent}` }),
      ...(body && { "Content-Type": "application/json" }),
    };
    const options = { method, headers, signal, body: body && JSON.stringify(body) };
    const response = await fetch(path, options).catch(() => {
      throw new ApiError(0, "The server cannot be reached.");
    });
    if (response.ok) return response;
    const { status } = response;
    const { error, rejected } = await response.json().catch(() => ({}));
    const message = rejected?.[0]?.reason ?? error?.message ?? `The server answered ${status}.`;
    if (status !== 401 && !(status === 403 && sent)) throw new ApiError(status, message);
    if (token() !== sent) continue; // Another request has asked meanwhile.
    // A voter on a private server votes without the ranking, and is not asked for more.
    if (status === 403 && here().screen === "vote") throw new ApiError(status, message);
    const refusal =
      status === 403
        ? "This needs the main token, not the one for voting."
        : "The server does not know that token.";
    // Requests with a signal are a screen's own, and the others follow a click.
    if (!(await askForToken(sent && refusal, { insist: !signal }))) {
      throw new ApiError(
        status,
        `This needs a token.${signal ? " Reload the page to enter one." : ""}`,
      );
    }
  }
}

export const get = async (path, signal) => (await request(path, { signal })).json();

export const listBoards = async (signal) => (await get(route([]), signal)).boards;
