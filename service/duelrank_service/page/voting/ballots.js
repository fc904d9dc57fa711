// Votes on their way to the service: kept until it takes them, in order, and each counted once.
// Any open tab sends what waits. That is safe, since the service knows a repeat by its id.

import { call, route } from "../api.js";
import { declined, delay, outbox, refusal, votesOn } from "../state.js";
import { backoff, sleep } from "../timing.js";
import { randomId, signature } from "./voter.js";

const SLOW = 1000; // ms, after which a vote is shown as waiting
const HUNG = 10_000; // ms, after which it is sent again
const UNDOS = 100;

// A label is ambiguous when an item has that name. Of three spellings, one is always free.
const LABELS = {
  a: ["a", "left", "model_a"],
  b: ["b", "right", "model_b"],
  tie: ["tie", "draw", "TIE"],
};

export function cast(board, { a, b }, outcome) {
  const winner = LABELS[outcome].find((label) => label !== a && label !== b);
  const vote = { a, b, winner, voter: signature(), event_id: randomId(24) };
  add(board, vote);
  post(board, vote);
}

/** Returns the vote that is being taken back, if there is one. */
export function undo(board) {
  const vote = votesOn(board).get().latest.at(-1);
  if (!vote) return null;
  remove(board, vote);
  post(board, { ...vote, retract: true });
  return vote;
}

function add(board, vote) {
  const { count, latest } = votesOn(board).get();
  votesOn(board).set({ count: count + 1, latest: [...latest, vote].slice(-UNDOS) });
}

function remove(board, { event_id: id }) {
  const { count, latest } = votesOn(board).get();
  const others = latest.filter((vote) => vote.event_id !== id);
  votesOn(board).set({ count: Math.max(0, count - 1), latest: others });
}

function post(board, event) {
  const id = randomId(12);
  const order = 1 + Math.max(0, ...outbox.all().map((each) => each.order));
  refusal.set(null);
  declined.set(false);
  outbox.at(id).set({ id, order, board, event });
}

/** Resolves to the error, if there is one. */
async function attempt({ board, event }) {
  const headers = { "Duelrank-Vote": "true" };
  const options = { method: "POST", body: event, headers, timeout: HUNG, insist: false };
  const slow = setTimeout(() => delay.set(delay.get() ?? "connection"), SLOW);
  const answer = await call(route([board, "events"]), options).catch((error) => error);
  clearTimeout(slow);
  // Votes go out in order, so an undo that finds none came too late.
  if (answer.unmatched) return new Error("too many votes have come since.");
  return answer instanceof Error ? answer : null;
}

function refuse({ board, event }, { message }) {
  const held = votesOn(board).get();
  const undone = outbox
    .all()
    .find((each) => each.event.retract && each.event.event_id === event.event_id);
  if (undone && !event.retract) return outbox.at(undone.id).set(null); // Nothing is lost.
  if (event.retract) votesOn(board).set({ ...held, count: held.count + 1 });
  else remove(board, event);
  const outcome = event.retract ? "Your vote still stands" : "Your vote was not counted";
  refusal.set(`${outcome}: ${message}`);
}

let sending = false;

async function deliver() {
  if (sending) return;
  sending = true;
  for (let failures = 0; outbox.all().length;) {
    const [first] = outbox.all().sort((one, other) => one.order - other.order);
    const error = await attempt(first);
    if (error?.passing || error?.status === 401) {
      delay.set(error.passing ? "connection" : "token");
      await sleep(backoff(failures++));
      continue;
    }
    failures = 0;
    if (error && outbox.at(first.id).get()) refuse(first, error);
    outbox.at(first.id).set(null);
  }
  delay.set(null);
  sending = false;
}

/** Send what an earlier visit left, and whatever is cast from now on. */
export function sendBallots() {
  if (outbox.all().length) delay.set("connection");
  outbox.watch(deliver);
  addEventListener("beforeunload", (event) => outbox.durable() || event.preventDefault());
}
