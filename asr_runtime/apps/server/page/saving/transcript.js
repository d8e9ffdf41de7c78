// A transcript that this tab has open. It writes each change at once, and reads those of other tabs.

import { History } from "../text/history.js";
import * as database from "./database.js";
import { patchOf } from "./patches.js";
import { Recording } from "./recording.js";
import { tabs } from "./tabs.js";

/**
 * @typedef {object} Listener
 * @property {() => void} onChange
 * @property {(transcript: Transcript) => void} onGone Another tab has removed it.
 * @property {(transcript: Transcript, what: "text" | "recording") => void} onFailure
 */

export class Transcript {
  isWorking = false; // Whether a job in this tab is adding to it.
  hasFailed = false;
  /** @type {State | null} */ #saved;
  /** @type {State | null} */ #writing = null;
  /** @type {Promise<void> | null} */ #syncing = null;
  #isStale = false;
  #listener;

  /**
   * @param {string} id
   * @param {State} state
   * @param {number} revision 0 if it is not stored yet.
   * @param {Listener} listener
   */
  constructor(id, state, revision, listener) {
    this.id = id;
    this.revision = revision;
    this.#listener = listener;
    this.#saved = revision ? state : null;
    this.recording = new Recording(id, listener.onChange, () => listener.onFailure(this, "recording"));
    this.history = new History(state, () => {
      this.sync();
      listener.onChange();
    });
  }

  get state() {
    return this.history.state;
  }

  get isBusy() {
    return this.isWorking || tabs.isWorkingOn(this.id);
  }

  get isSaved() {
    return this.state === this.#saved;
  }

  /** What is on its way to the database, and what has come since. */
  get unsaved() {
    if (this.isSaved) return [];
    const states = [this.#saved, ...(this.#writing ? [this.#writing] : [])];
    return states.map((old, at) => patchOf(this.id, old, states[at + 1] ?? this.state));
  }

  /** @param {boolean} isWorking */
  setWorking(isWorking) {
    this.isWorking = isWorking;
    tabs.claim(isWorking ? this.id : null);
    this.#listener.onChange();
  }

  /** Another tab may have written. */
  refresh() {
    this.#isStale = true;
    return this.sync();
  }

  /** Resolves once the database and this tab agree, or the browser has refused. */
  sync() {
    return (this.#syncing ??= Promise.resolve().then(() => this.#exchange()));
  }

  async #exchange() {
    try {
      while (!this.isSaved || this.#isStale) {
        if (await (this.isSaved ? this.#read() : this.#write())) continue;
        if (!this.isWorking) return this.#listener.onGone(this);
        this.#saved = null; // The speech that is still coming in must not be lost with it.
      }
      this.hasFailed = false;
    } catch {
      if (!this.hasFailed) this.#listener.onFailure(this, "text");
      this.hasFailed = true;
    } finally {
      this.#syncing = this.#writing = null;
      this.#listener.onChange();
    }
  }

  /** Whether it is still there. */
  async #write() {
    const state = (this.#writing = this.state);
    const revision = await database.write(patchOf(this.id, this.#saved, state));
    if (!revision) return false;
    if (!this.#saved || revision === this.revision + 1) this.revision = revision;
    else this.#isStale = true;
    [this.#saved, this.#writing] = [state, null];
    tabs.tell("saved", this.id);
    return true;
  }

  async #read() {
    this.#isStale = false;
    const stored = await database.readState(this.id, this.state.passages);
    if (!stored) return false;
    // What the user has typed meanwhile goes first.
    if (!this.isSaved) this.#isStale = true;
    else if (stored.revision !== this.revision) {
      [this.revision, this.#saved] = [stored.revision, stored.state];
      this.history.restart(stored.state);
    }
    return true;
  }
}
