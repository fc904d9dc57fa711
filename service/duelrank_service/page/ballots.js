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
    time: new Date().toISOString(),
    // randomUUID is missing on plain HTTP.
    event_id: crypto.getRandomValues(new Uint32Array(4)).join("-"),
  };
}

let queue = Promise.resolve();
let unsent = 0;

/** Resolves once the event is stored, and rejects if it is refused. `delayed` hears of retries. */
export function send(board, event, delayed) {
  async function deliver() {
    for (let failures = 0; ; failures++) {
      try {
        return await request(route([board, "events"]), { method: "POST", body: event });
      } catch (error) {
        if (!error.passing) throw error;
        delayed(unsent);
        await sleep(backoff(failures));
      }
    }
  }
  unsent++;
  const delivery = queue.then(deliver).finally(() => unsent--);
  queue = delivery.catch(() => {});
  return delivery;
}

addEventListener("beforeunload", (event) => unsent && event.preventDefault());
