// The pairs that the service most wants compared, fetched ahead of the voter.

import { call, route } from "../api.js";
import { sentence } from "../format.js";
import { picture } from "../parts/details.js";
import { backoff, sleep } from "../timing.js";
import { me } from "./voter.js";

const AHEAD = 4; // pairs fetched at once: enough to hide a round trip, and few enough to be fresh
const HUNG = 10_000;

export const TOO_FEW = "A vote needs two items.";

const same = (one, other) => [one.a, one.b].every((item) => item === other.a || item === other.b);

/** `changed(reason)` hears of new pairs, and why when there are none. */
export function pairSupply({ board, view, goal }, signal, changed) {
  const pairs = [];
  const details = new Map(); // of the items that have any
  let last = null;
  let filling = false;

  // A replica does not know what another has just suggested.
  function add(fresh) {
    const before = pairs.length;
    for (const pair of fresh) {
      const previous = pairs.at(-1) ?? last;
      if (!previous || !same(pair, previous)) pairs.push(pair);
    }
    if (pairs.length === before) pairs.push(...fresh); // Two items make only one pair.
  }

  async function fill() {
    if (filling) return;
    filling = true;
    for (let failures = 0; pairs.length < AHEAD / 2 && !signal.aborted; failures++) {
      const path = route([board, "pairs"], { view, goal, count: AHEAD, voter: me().id });
      const answer = await call(path, { signal, timeout: HUNG }).catch((error) => error);
      for (const [item, each] of Object.entries(answer.details ?? {})) {
        details.set(item, each);
        picture(each); // Making it starts its download, before its pair comes up.
      }
      add(answer.pairs ?? []);
      // A new board has no pairs until its first refit, which is not worth a message.
      if (pairs.length || failures > 1) changed(sentence(answer.message ?? TOO_FEW));
      if (!answer.pairs?.length) await sleep(backoff(failures), signal);
    }
    filling = false;
  }

  function advance() {
    last = pairs.shift() ?? last;
    fill();
  }

  fill();
  return {
    current: () => pairs[0],
    detailsOf: (item) => details.get(item) ?? {},
    advance,
    putBack: (pair) => pairs.unshift(pair),
  };
}
