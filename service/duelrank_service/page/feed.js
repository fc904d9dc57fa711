// One view's live ranking, and the health of the connection that brings it.

import { call, get, route } from "./api.js";
import { backoff, sleep, throttle } from "./timing.js";

const PAINT = 700; // ms. Rankings may come ten times a second, which nobody can read.
const POLL = 1000;
const SILENCE = 15_000; // three missed pings
const HELD = 1000; // rows that a pause keeps here. The replica that gave them keeps the rest.

export class Feed extends EventTarget {
  ranking = null;
  problem = null; // why there is no current ranking, in the server's words
  state = "connecting"; // or live, stale, lost, missing, private or paused
  held = null; // While paused, a promise of the ranking with its first rows.
  #source;
  #running = null;
  #closing = new AbortController();
  #announce = throttle(() => this.dispatchEvent(new Event("change")), PAINT);

  /** `source` is one of sources.js. */
  constructor(board, view, source) {
    super();
    Object.assign(this, { board, view });
    this.#source = source;
    // Browsers allow six connections to a host, so tabs in the background give theirs up.
    const follow = () => this.held || (document.hidden ? this.#stop() : this.resume());
    document.addEventListener("visibilitychange", follow, { signal: this.#closing.signal });
    follow();
  }

  /** Call `draw(feed)` now and after changes. */
  watch(draw, signal) {
    this.addEventListener("change", () => draw(this), { signal });
    draw(this);
  }

  /** Read what the source does not carry, again after each new ranking, and `draw` each answer. */
  async poll(parts, query, { signal, draw, fail, period = POLL }) {
    let last, version;
    do {
      const behind = version === undefined || version !== this.ranking?.version;
      if (last !== undefined && !(behind && this.#running && !this.held)) continue;
      const asked = this.ranking?.version;
      const path = route([this.board, ...parts], { view: this.view, ...query });
      const answer = await get(path, signal).catch((error) => error);
      if (signal.aborted) return;
      const failed = answer instanceof Error;
      const text = failed ? answer.message : JSON.stringify(answer);
      version = answer.passing ? undefined : (answer.version ?? (failed ? undefined : asked));
      // A passing failure leaves the last answer up: the status line already reports it.
      if (text === last || (last !== undefined && (answer.passing || this.held))) continue;
      (failed ? fail : draw)(answer);
      last = text;
    } while (await sleep(period, signal).then(() => !signal.aborted));
  }

  pause() {
    const query = { view: this.view, limit: HELD, version: this.ranking?.version };
    const path = route([this.board, "ranking"], query);
    const held = call(path, { timeout: SILENCE, insist: false })
      .catch(() => this.ranking)
      .then((ranking) => {
        if (this.held !== held) return ranking;
        this.#stop();
        const items = ranking?.items.slice(0, this.ranking?.items.length);
        this.ranking = ranking && { ...ranking, items };
        this.dispatchEvent(new Event("change"));
        return ranking;
      });
    Object.assign(this, { held, state: "paused" });
    this.dispatchEvent(new Event("change"));
  }

  async resume() {
    this.#stop();
    const { signal } = (this.#running = new AbortController());
    if (this.held) {
      this.held = null;
      this.#set({ state: "connecting" });
    }
    for (let failures = 0; !signal.aborted; failures++) {
      const error = await this.#listen(signal, () => (failures = 0)).catch((error) => error);
      if (signal.aborted) return;
      if (error?.code === "not_found") this.#fail(error);
      else if (error?.status === 403) this.#set({ state: "private", ranking: null, problem: null });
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
    for await (const [kind, data] of this.#source(this.board, this.view, signal)) {
      clearTimeout(timer);
      timer = setTimeout(() => silent.abort(), SILENCE);
      heard();
      if (kind === "ranking") this.#set({ state: this.#open, ranking: data, problem: null });
      if (kind === "problem") this.#fail(data.error);
      if (kind === "ping" && this.state !== "missing")
        this.#set({ state: data.stale ? "stale" : "live" });
    }
  }

  get #open() {
    return this.state === "stale" ? "stale" : "live"; // Only a ping knows better.
  }

  #fail({ code, message }) {
    const state = code === "not_found" ? "missing" : this.#open;
    this.#set({ state, ranking: null, problem: message });
  }

  #set(changes) {
    if (this.held) return;
    Object.assign(this, changes);
    this.#announce();
  }
}
