// Every transcript that this browser keeps.

import { newKey } from "../text/passages.js";
import * as database from "./database.js";
import * as journal from "./journal.js";
import { oldTranscripts } from "./migration.js";
import { tabs } from "./tabs.js";
import { Transcript } from "./transcript.js";

/** Without times, since typed words get theirs by themselves, a little later. @param {State} state */
const shownOf = ({ name, source, passages }) =>
  JSON.stringify([name, source, passages.map(({ speaker, text }) => [speaker, text])]);

export class Library {
  /** @type {Head[]} */ #heads = [];
  /** @type {Map<string, Transcript>} */ #open = new Map();
  #listener;

  /** @param {import("./transcript.js").Listener} listener */
  constructor(listener) {
    /** @param {Transcript} transcript */
    const onGone = (transcript) => this.#forget(transcript) && listener.onGone(transcript);
    this.#listener = { ...listener, onGone };
    tabs.onWorkChange = listener.onChange;
    tabs.on("saved", (id) => this.#refresh([id]));
    tabs.on("recorded", (id) => this.#open.get(id)?.recording.noteChange());
    addEventListener("pagehide", () => journal.keep([...this.#open.values()].flatMap(({ unsaved }) => unsaved)));
    // A page that the browser had frozen has heard nothing meanwhile.
    addEventListener("pageshow", () => journal.keep([]));
    document.addEventListener("visibilitychange", () => document.hidden || this.#refresh());
    addEventListener("storage", ({ key, newValue }) => newValue && key?.startsWith(journal.PREFIX) && this.#recover());
  }

  async start() {
    for (const { id, state, forget } of oldTranscripts()) {
      const transcript = this.create(state, id);
      await transcript.sync();
      if (transcript.isSaved) forget();
    }
    await this.#recover();
  }

  /** The newest first. */
  get entries() {
    const all = new Map(this.#heads.map(({ id, details }) => [id, details]));
    for (const [id, { state }] of this.#open) all.set(id, state);
    const entries = [...all].map(([id, details]) => {
      return { id, details, isBusy: this.#open.get(id)?.isBusy ?? tabs.isWorkingOn(id) };
    });
    return entries.sort((a, b) => b.details.created - a.details.created);
  }

  /** Whether closing the page would lose something. */
  get isAtRisk() {
    return [...this.#open.values()].some(({ hasFailed, recording }) => hasFailed || !recording.isSaved);
  }

  /** @param {State} state */
  create(state, id = newKey()) {
    const transcript = new Transcript(id, state, 0, this.#listener);
    this.#open.set(id, transcript);
    transcript.sync();
    return transcript;
  }

  /** @param {string} id */
  async open(id) {
    const stored = this.#open.has(id) ? null : await database.readState(id).catch(() => null);
    if (stored && !this.#open.has(id)) {
      const transcript = new Transcript(id, stored.state, stored.revision, this.#listener);
      this.#open.set(id, transcript);
      transcript.refresh();
    }
    return this.#open.get(id) ?? null;
  }

  /**
   * False, with nothing removed, if what the user saw of it has changed. The caller has claimed it.
   * @param {Transcript} transcript @param {State} seen @returns {Promise<boolean>}
   */
  async remove(transcript, seen = transcript.state) {
    await transcript.sync();
    if (shownOf(transcript.state) !== shownOf(seen)) return false;
    const { id, revision } = transcript;
    if (revision && !(await database.remove(id, revision))) {
      await transcript.refresh();
      return transcript.revision > revision && this.remove(transcript, seen);
    }
    this.#forget(transcript);
    tabs.tell("saved", id);
    this.#listener.onChange();
    return true;
  }

  /** @param {Transcript} transcript */
  #forget(transcript) {
    const { id } = transcript;
    transcript.forget();
    this.#heads = this.#heads.filter((head) => head.id !== id);
    return this.#open.delete(id);
  }

  async #recover() {
    await journal.replay().catch(() => {}); // It stays for a later try.
    await this.#refresh();
  }

  async #refresh(ids = [...this.#open.keys()]) {
    for (const id of ids) this.#open.get(id)?.refresh();
    this.#heads = await database.readHeads().catch(() => this.#heads);
    this.#listener.onChange();
  }
}
