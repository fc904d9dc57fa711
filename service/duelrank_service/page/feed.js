// One view's live ranking, and the health of the connection that brings it.

import { get, request, route } from "./api.js";
import { backoff, sleep, throttle } from "./timing.js";

const PAINT = 700; // ms. Rankings may come ten times a second, which nobody can read.
const POLL = 2000;
const SILENCE = 15_000; // three missed pings

/** Server-sent events, read through fetch because EventSource cannot send a token. */
async function* serverEvents(response) {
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

export class Feed extends EventTarget {
  ranking = null;
  problem = null; // why there is no current ranking, in the server's words
  state = "connecting"; // or live, stale, lost, private or paused
  #running = null;
  #closing = new AbortController();
  #announce = throttle(() => this.dispatchEvent(new Event("change")), PAINT);

  constructor(board, view) {
    super();
    Object.assign(this, { board, view });
    // Browsers allow six connections to a host, so tabs in the background give theirs up.
    const follow = () =>
      this.state !== "paused" && (document.hidden ? this.#stop() : this.resume());
    document.addEventListener("visibilitychange", follow, { signal: this.#closing.signal });
    follow();
  }

  /** Call `draw(feed)` now and after changes. */
  watch(draw, signal) {
    this.addEventListener("change", () => draw(this), { signal });
    draw(this);
  }

  /** Keep reading what the stream does not carry, and call `draw` with each new answer. */
  async poll(parts, query, signal, draw, fail) {
    let last;
    do {
      if (last === undefined || this.#running) {
        const path = route([this.board, ...parts], { view: this.view, ...query });
        const answer = await get(path, signal).catch((error) => error);
        if (signal.aborted) return;
        const failed = answer instanceof Error;
        const text = failed ? answer.message : JSON.stringify(answer);
        // A passing failure leaves the last answer up: the status line already reports it.
        if (text === last || (answer.passing && last !== undefined)) continue;
        (failed ? fail : draw)(answer);
        last = text;
      }
    } while (await sleep(POLL, signal).then(() => !signal.aborted));
  }

  pause() {
    this.#stop();
    this.state = "paused";
    this.dispatchEvent(new Event("change"));
  }

  async resume() {
    this.#stop();
    const { signal } = (this.#running = new AbortController());
    if (this.state === "paused") this.#set({ state: "connecting" });
    for (let failures = 0; !signal.aborted; failures++) {
      const error = await this.#listen(signal, () => (failures = 0)).catch((error) => error);
      if (signal.aborted) return;
      if (error?.status === 403) this.#set({ state: "private", ranking: null, problem: null });
      else this.#set({ state: "lost", problem: error?.status ? error.message : null });
      await sleep(backoff(failures), signal);
    }
  }

  close() {
    this.#stop();
    this.#closing.abort();
  }

  #stop() {
    this.#running?.abort();
    this.#running = null;
  }

  async #listen(stopped, heard) {
    const silent = new AbortController();
    let timer = setTimeout(() => silent.abort(), SILENCE);
    const signal = AbortSignal.any([stopped, silent.signal]);
    const response = await request(route([this.board, "stream"], { view: this.view }), { signal });
    if (this.state === "lost") this.problem = null;
    for await (const [kind, data] of serverEvents(response)) {
      clearTimeout(timer);
      timer = setTimeout(() => silent.abort(), SILENCE);
      heard();
      const state = this.state === "stale" ? "stale" : "live"; // Only a ping knows better.
      if (kind === "ranking") this.#set({ state, ranking: data, problem: null });
      if (kind === "ping") this.#set({ state: data.stale ? "stale" : "live" });
      if (kind === "problem") this.#set({ state, ranking: null, problem: data.error.message });
    }
  }

  #set(changes) {
    Object.assign(this, changes);
    this.#announce();
  }
}
