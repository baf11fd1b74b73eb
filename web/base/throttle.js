/** Runs `action` at once, and then at most once an interval. The last call is never dropped.
 * @param {number} intervalMs @param {() => void} action */
export function throttle(intervalMs, action) {
  let waiting = false;
  let pending = false;
  function run() {
    pending = waiting;
    if (waiting) return;
    waiting = true;
    setTimeout(() => {
      waiting = false;
      if (pending) run();
    }, intervalMs);
    action();
  }
  return run;
}
