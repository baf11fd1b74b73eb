/** A redraw that takes longer than this to paint is being drawn without a GPU. */
const SLOW_MS = 16;
const MAX_DELAY_MS = 200;

/** Gives a function that asks for `draw` on an animation frame. After a slow redraw it waits as
 * long as that took, which leaves time for the stream and for input.
 * @param {() => void} draw */
export function limitFrameRate(draw) {
  let requested = false;
  let delayMs = 0;

  function onFrame() {
    requested = false;
    const startMs = performance.now();
    // The timer runs once the browser has painted.
    setTimeout(() => (delayMs = Math.min(performance.now() - startMs, MAX_DELAY_MS)));
    draw();
  }

  return () => {
    if (requested) return;
    requested = true;
    if (delayMs > SLOW_MS) setTimeout(() => requestAnimationFrame(onFrame), delayMs);
    else requestAnimationFrame(onFrame);
  };
}
