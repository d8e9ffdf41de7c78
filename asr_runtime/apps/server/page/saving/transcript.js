// A transcript that this tab has open. It writes each change at once, and reads those of other tabs.

import { History } from "../text/history.js";
import * as database from "./database.js";
import { patchOf } from "./patches.js";
import { Recording } from "./recording.js";
import { Retrying } from "./retrying.js";
import { tabs } from "./tabs.js";

/**
 * @typedef {object} Listener
 * @property {() => void} onChange
 * @property {(transcript: Transcript) => void} onGone It is no longer stored.
 * @property {(transcript: Transcript, what: "text" | "recording", error: unknown) => () => void} onFailure
 */

export class Transcript {
  isWorking = false; // Whether a job in this tab has claimed it.
  isGone = false;
  /** @type {State | null} */ #saved;
  /** @type {State | null} */ #writing = null;
  #closings = database.closings; // When it was last known to be stored.
  #exchanging;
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
    /** @param {"text" | "recording"} what */
    const failing = (what) => (/** @type {unknown} */ error) => listener.onFailure(this, what, error);
    this.recording = new Recording(id, () => this.sync(), listener.onChange, failing("recording"));
    this.#exchanging = new Retrying(
      () => this.#exchange(),
      failing("text"),
      () => this.#noteEnd(),
    );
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

  get hasFailed() {
    return this.#exchanging.hasFailed;
  }

  get isSaved() {
    return this.state === this.#saved;
  }

  /** What is on its way to the database, and what has come since. */
  get unsaved() {
    if (this.isSaved || this.isGone) return [];
    const states = [this.#saved, ...(this.#writing ? [this.#writing] : [])];
    const whole = this.#closings < database.closings ? [patchOf(this.id, null, this.state)] : []; // It may be cleared.
    return [...whole, ...states.map((old, at) => patchOf(this.id, old, states[at + 1] ?? this.state))];
  }

  /** Takes it for a job, in its latest state. False if another job has it, or it has been removed. */
  async claim() {
    if (!(await tabs.claim(this.id))) return false;
    await this.refresh();
    this.isWorking = !this.isGone;
    if (this.isGone) tabs.release(this.id);
    this.#listener.onChange();
    return this.isWorking;
  }

  async release() {
    await this.sync();
    this.isWorking = false;
    tabs.release(this.id);
    this.#listener.onChange();
  }

  /** Nothing more of it is stored after this. */
  forget() {
    this.isGone = true;
    this.recording.discard();
  }

  /** Another tab may have written. */
  refresh() {
    this.#isStale = true;
    return this.sync();
  }

  /** Resolves once the database and this tab agree, or the browser has refused. */
  sync() {
    return this.#exchanging.run();
  }

  async #exchange() {
    while (!this.isGone && (!this.isSaved || this.#isStale)) {
      if (await (this.isSaved ? this.#read() : this.#write())) continue;
      // If the browser has cleared its storage, what is being said or typed must not be lost with it.
      const isInUse = this.isWorking || (!this.isSaved && this.#closings < database.closings);
      if (isInUse) this.#saved = null;
      else this.#listener.onGone(this);
    }
  }

  #noteEnd() {
    this.#writing = null;
    // A change may have come in the moment after the last look.
    if (!this.isGone && !this.hasFailed && (!this.isSaved || this.#isStale)) this.sync();
    if (!this.isGone && this.revision) this.recording.save();
    this.#listener.onChange();
  }

  /** Whether it is still there. */
  async #write() {
    const state = (this.#writing = this.state);
    const revision = await database.write(patchOf(this.id, this.#saved, state));
    if (!revision) return false;
    if (!this.#saved || revision === this.revision + 1) this.revision = revision;
    else this.#isStale = true;
    [this.#saved, this.#writing, this.#closings] = [state, null, database.closings];
    tabs.tell("saved", this.id);
    return true;
  }

  async #read() {
    this.#isStale = false;
    const stored = await database.readState(this.id, this.state.passages);
    if (!stored) return false;
    this.#closings = database.closings;
    // What the user has typed meanwhile goes first.
    if (!this.isSaved) this.#isStale = true;
    else if (stored.revision !== this.revision) {
      [this.revision, this.#saved] = [stored.revision, stored.state];
      this.history.restart(stored.state);
    }
    return true;
  }
}
