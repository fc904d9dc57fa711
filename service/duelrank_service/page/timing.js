// Waiting and repeating, until a signal says that the screen is gone.

export function sleep(milliseconds, signal) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    signal?.addEventListener("abort", wake);
  });
}

/** The wait before another try. It is jittered so that clients do not all come back at once. */
export const backoff = (failures) =>
  Math.min(5000, 250 * 2 ** failures) * (0.5 + Math.random() / 2);

/** Run `work` at once, then at most once in each period, always including the last call. */
export function throttle(work, milliseconds) {
  let resting = false;
  let wanted = false;
  return function run() {
    wanted = resting;
    if (resting) return;
    resting = true;
    setTimeout(() => {
      resting = false;
      if (wanted) run();
    }, milliseconds);
    work();
  };
}
