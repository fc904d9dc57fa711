// Votes on their way to the service: in order, retried, and each counted once.

import { request, route } from "./api.js";
import { backoff, sleep } from "./timing.js";

// A label is ambiguous when an item has that name. Of three spellings, one is always free.
const LABELS = {
  a: ["a", "left", "model_a"],
  b: ["b", "right", "model_b"],
  tie: ["tie", "draw", "TIE"],
};

export function ballot({ a, b }, outcome) {
  return {
    a,
    b,
    winner: LABELS[outcome].find((label) => label !== a && label !== b),
    // randomUUID is missing on plain HTTP.
    event_id: crypto.getRandomValues(new Uint32Array(4)).join("-"),
  };
}

// Votes go out in order, so an undo that finds none came too late.
async function confirm(response) {
  const { unmatched } = await response.json().catch(() => ({}));
  if (unmatched) throw new Error("too many votes have come since.");
}

let queue = Promise.resolve();
let unsent = 0;

/** Resolves once the event is stored, and rejects if it is refused. `delayed` hears of retries. */
export function send(board, event, delayed) {
  async function deliver() {
    for (let failures = 0; ; failures++) {
      try {
        const options = { method: "POST", body: event, headers: { "Duelrank-Vote": "true" } };
        return await request(route([board, "events"]), options);
      } catch (error) {
        if (!error.passing) throw error;
        delayed(unsent);
        await sleep(backoff(failures));
      }
    }
  }
  unsent++;
  const delivery = queue
    .then(deliver)
    .then(confirm)
    .finally(() => unsent--);
  queue = delivery.catch(() => {});
  return delivery;
}

addEventListener("beforeunload", (event) => unsent && event.preventDefault());
