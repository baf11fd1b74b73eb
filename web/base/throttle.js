/** Runs `action` at once, and then at most once an interval. The last call is never dropped.
 * @param {number} intervalMs @param {() => void} action */
export function throttle(intervalMs, action) {
  let resting = false;
  let wanted = false;
  function run() {
    wanted = resting;
    if (resting) return;
    resting = true;
    setTimeout(() => {
      resting = false;
      if (wanted) run();
    }, intervalMs);
    action();
  }
  return run;
}
