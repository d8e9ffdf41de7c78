// What this page's other tabs are doing. Web Locks would tell, but only on localhost and HTTPS.

const ASK_AFTER = 2000; // Milliseconds.
const FORGET_AFTER = 6000; // A tab that has crashed does not say that its job has ended.

/** @typedef {"saved" | "recorded" | "playing" | "working" | "idle" | "who"} News */

const channel = new BroadcastChannel("asr-runtime/2");
/** @type {Map<string, number[]>} The timers of each transcript that a job elsewhere is adding to. */
const elsewhere = new Map();
/** @type {string | null} */
let own = null;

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

  /** The transcript that this tab's job adds to. @param {string | null} id */
  claim(id) {
    if (own) this.tell("idle", own);
    if ((own = id)) this.tell("working", own);
  },
};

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
tabs.on("who", () => own && tabs.tell("working", own));
addEventListener("pagehide", () => tabs.claim(null));
tabs.tell("who");
