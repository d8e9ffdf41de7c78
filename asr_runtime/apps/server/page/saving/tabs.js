// What this page's other tabs are doing, and which tab has a transcript to itself.

const ASK_AFTER = 2000; // Milliseconds.
const FORGET_AFTER = 6000; // A tab that has crashed does not say that its job has ended.

/** @typedef {"saved" | "recorded" | "playing" | "working" | "idle" | "who"} News */

const channel = new BroadcastChannel("asr-runtime/2");
/** @type {Map<string, number[]>} The timers of each transcript that a job elsewhere is adding to. */
const elsewhere = new Map();
/** @type {Map<string, () => void>} What unlocks each of those that this tab has claimed. */
const own = new Map();

export const tabs = {
  onWorkChange() {},

  /** @param {News} news */
  tell(news, id = "") {
    channel.postMessage({ news, id });
  },

  /** @param {News} news @param {(id: string) => void} listener */
  on(news, listener) {
    channel.addEventListener("message", ({ data }) => data.news === news && listener(data.id));
  },

  /** @param {string} id */
  isWorkingOn: (id) => elsewhere.has(id),

  /** False if a job has it already. @param {string} id */
  async claim(id) {
    const unlock = !elsewhere.has(id) && (await lock(id));
    if (!unlock || own.has(id)) return false;
    own.set(id, unlock);
    this.tell("working", id);
    return true;
  },

  /** @param {string} id */
  release(id) {
    own.get(id)?.();
    if (own.delete(id)) this.tell("idle", id);
  },
};

/**
 * It settles a tie, and holds while its tab is frozen. Browsers have locks wherever they give the microphone.
 * @param {string} id @returns {Promise<(() => void) | null>}
 */
function lock(id) {
  return new Promise((resolve) => {
    const asked = navigator.locks?.request(`asr-runtime/${id}`, { ifAvailable: true }, (held) =>
      held ? new Promise((unlock) => resolve(() => unlock(null))) : resolve(null),
    );
    (asked ?? Promise.reject()).catch(() => resolve(() => {}));
  });
}

/** @param {string} id */
function forget(id) {
  elsewhere.get(id)?.forEach(clearTimeout);
  if (elsewhere.delete(id)) tabs.onWorkChange();
}

tabs.on("working", (id) => {
  const timers = elsewhere.get(id);
  timers?.forEach(clearTimeout);
  elsewhere.set(id, [setTimeout(() => tabs.tell("who"), ASK_AFTER), setTimeout(() => forget(id), FORGET_AFTER)]);
  if (!timers) tabs.onWorkChange();
});
tabs.on("idle", forget);
tabs.on("who", () => own.forEach((_, id) => tabs.tell("working", id)));
addEventListener("pagehide", () => own.forEach((_, id) => tabs.release(id)));
tabs.tell("who");
