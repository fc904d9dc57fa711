// Each browser is a voter: "Ann (k3x9q2)", or without a name "guest (k3x9q2)".

import { voter } from "../state.js";

// randomUUID is missing on plain HTTP.
export const randomId = (length) =>
  Array.from(crypto.getRandomValues(new Uint32Array(length)), (n) => (n % 36).toString(36)).join(
    "",
  );

export function me() {
  if (!voter.get()) voter.set({ id: randomId(6), name: "" });
  return voter.get();
}

export const giveName = (name) => voter.set({ ...me(), name: name.toWellFormed().trim() });

export const signature = () => `${me().name || "guest"} (${me().id})`;

/** What stays the same when a browser changes its name. Any other voter is just their name. */
export const browserOf = (name) => name.match(/ \([0-9a-z]{6}\)$/)?.[0] ?? name;
