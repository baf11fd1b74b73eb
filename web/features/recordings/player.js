// Plays recordings and moments of the past through one audio element. A phone lets an element go on
// to the next sound only if a tap started the first.
import { notify } from "../../model/app.js";
import { byId } from "../../ui/dom.js";

/** @import { App } from "../../model/app.js" */
/** @import { Query } from "../../protocol/api.js" */
/** @import { Recording } from "./index.js" */

const element = () => byId("call-audio", HTMLAudioElement);

/** Counts the starts, so that a late reply does not replace a newer sound. */
let starts = 0;
/** Safari before 18.4 has no Opus in Ogg, and then gets WAV, as does any browser that fails at it. */
let playsOpus = true;

/** @param {App} app @param {Recording | null} recording @param {string} title */
function showPlaying({ store }, recording, title) {
  const audio = element();
  if (audio.src.startsWith("blob:")) URL.revokeObjectURL(audio.src);
  audio.removeAttribute("src");
  audio.load();
  store.set({ playing: title ? { recording, title } : null });
  if ("mediaSession" in navigator)
    navigator.mediaSession.metadata = title ? new MediaMetadata({ title }) : null;
  return ++starts;
}

/** @param {App} app */
export function stopPlaying(app) {
  showPlaying(app, null, "");
}

/** Call from the tap, before anything is awaited.
 * @param {App} app @param {Recording | null} recording @param {string} title
 * @param {() => Promise<string>} findSource @returns {Promise<boolean>} false if it is unplayable */
async function start(app, recording, title, findSource) {
  const own = showPlaying(app, recording, title);
  app.store.set({ listening: false });
  try {
    const source = await findSource();
    if (own !== starts) return true;
    element().src = source;
    await element().play();
  } catch (error) {
    if (own !== starts) return true;
    const name = error instanceof DOMException ? error.name : "";
    if (name === "NotSupportedError") return false;
    // It has been paused, or the browser wants a tap on the element's own button.
    if (name === "AbortError" || name === "NotAllowedError") return true;
    stopPlaying(app);
    throw error;
  }
  return true;
}

/** @param {App} app @param {Recording} recording @param {string} title @param {number} [fromS] */
export async function playRecording(app, recording, title, fromS = 0) {
  /** An element cannot send the token. @param {string} path */
  const play = (path) =>
    start(app, recording, title, async () => {
      const { ticket } = await app.api.request("POST", "ticket");
      const url = app.api.url(path.replace(/^\/api\/v1\//, ""), { ticket });
      return fromS > 0 ? `${url}#t=${fromS.toFixed(2)}` : url.href;
    });
  if (playsOpus && (await play(recording.capture))) return;
  if (await play(recording.wav)) {
    playsOpus &&= element().readyState === HTMLMediaElement.HAVE_NOTHING;
    return;
  }
  stopPlaying(app);
  throw new Error("This recording cannot be played. The quota may have removed it.");
}

/** @param {App} app @param {string} path @param {Query} query @param {string} title */
export async function playFromServer(app, path, query, title) {
  const played = await start(app, null, title, async () => {
    const { file } = await app.api.file(path, query);
    return URL.createObjectURL(new Blob([file], { type: "audio/wav" }));
  });
  if (!played) notify(app, "This browser cannot play the sound.");
}

/** @param {App} app @param {(step: 1 | -1) => void} skip to the next or the previous recording */
export function bindPlayer(app, skip) {
  playsOpus = element().canPlayType("audio/ogg; codecs=opus") !== "";
  element().addEventListener("ended", () => skip(1));
  if ("mediaSession" in navigator) {
    navigator.mediaSession.setActionHandler("nexttrack", () => skip(1));
    navigator.mediaSession.setActionHandler("previoustrack", () => skip(-1));
  }
  app.store.watch(["listening"], ({ listening }) => listening && element().pause());
  app.store.watch(["playing"], ({ playing }) => playing ?? element().pause());
}
