// Two ways to follow a view. Each yields `[kind, data]`: a ranking, a ping or a problem.

import { get, request, route } from "./api.js";
import { sleep } from "./timing.js";

const POLL = 1000; // ms
const POLLS_TO_A_PING = 5;

/** Server-sent events, read through fetch because EventSource cannot send a token. */
export async function* streamed(board, view, signal) {
  const response = await request(route([board, "stream"], { view }), { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done;) {
    const blocks = (rest + chunk.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const field = (name) =>
        block
          .split("\n")
          .find((line) => line.startsWith(`${name}:`))
          ?.slice(name.length + 1)
          .trim();
      if (field("data")) yield [field("event"), JSON.parse(field("data"))];
    }
  }
}

/** The top K, without holding a connection: a browser allows all its frames only six. */
export async function* polled(board, view, signal) {
  for (let turn = 0; !signal.aborted; turn++) {
    yield await get(route([board, "ranking"], { view }), signal).then(
      (ranking) => ["ranking", ranking],
      (error) => (error.code === "fit_failed" ? ["problem", { error }] : Promise.reject(error)),
    );
    if (turn % POLLS_TO_A_PING === 1) yield ["ping", await get(route([board, "ping"]), signal)];
    await sleep(POLL, signal);
  }
}
