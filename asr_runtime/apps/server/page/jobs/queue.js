// Runs one job at a time. However a job ends, its text so far stays.

import { settled } from "../text/segments.js";
import { Problem, server } from "./server.js";

/** @import { Library } from "../saving/library.js" */
/** @import { Transcript } from "../saving/transcript.js" */

const CLOSED = "The page was closed before the end.";
const STOPPED = "It was stopped.";
// The first of these that any job had is said of them all.
const OUTCOMES = /** @type {const} */ (["Stopped.", "Not finished.", "Done.", "No speech was found."]);

/**
 * @typedef {object} Job
 * @property {string} name
 * @property {boolean} isDictation
 * @property {(run: Run) => Promise<void>} work It throws the signal's reason if it was stopped short.
 *
 * @typedef {object} Run
 * @property {AbortSignal} signal
 * @property {Choices} choices
 * @property {(transcript: Transcript | State) => Transcript} begin Called once there is something to add.
 * @property {(status: string, share?: number | null) => void} report The share is null while it is unknown.
 *
 * @typedef {object} Listener
 * @property {(signal: AbortSignal) => Promise<Choices>} choices
 * @property {(status: string, share?: number | null) => void} report
 * @property {(error: unknown, subject: string) => void} complain
 * @property {(transcript: Transcript, isFirst: boolean) => void} onBegin
 * @property {() => void} onChange
 */

export class Queue {
  /** @type {Job[]} */ waiting = [];
  /** @type {Job | null} */ running = null;
  #stop = new AbortController();
  #isFirst = false;
  #library;
  #listener;

  /** @param {Library} library @param {Listener} listener */
  constructor(library, listener) {
    this.#library = library;
    this.#listener = listener;
  }

  get isStopping() {
    return this.#stop.signal.aborted;
  }

  /** @param {Job[]} jobs */
  async add(jobs) {
    this.waiting.push(...jobs);
    if (this.running || !jobs.length) return this.#listener.onChange();
    this.#isFirst = true;
    const outcomes = new Set();
    while ((this.running = this.waiting.shift() ?? null)) {
      const job = this.running;
      outcomes.add(await server.watching(() => this.#run(job)));
    }
    this.#listener.report(OUTCOMES.find((outcome) => outcomes.has(outcome)) ?? "");
    this.#listener.onChange();
  }

  /** Stop is how a dictation ends, so the files that wait for one go on. */
  stop() {
    if (!this.running || this.isStopping) return;
    for (const { name } of this.running.isDictation ? [] : this.waiting.splice(0)) {
      this.#listener.complain(new Problem("It was not begun."), name);
    }
    this.#listener.report("Stopping…", null);
    this.#stop.abort(new Problem(STOPPED));
    this.#listener.onChange();
  }

  /** @param {Job} job @returns {Promise<(typeof OUTCOMES)[number]>} */
  async #run({ name, isDictation, work }) {
    const { signal } = (this.#stop = new AbortController());
    const { complain, report, onBegin, onChange } = this.#listener;
    let transcript = /** @type {Transcript | null} */ (null);
    let [earlier, reason, isNew] = ["", "", false];
    /** @type {Run["begin"]} */
    const begin = (given) => {
      transcript = "history" in given ? given : this.#library.create(given);
      isNew = transcript !== given;
      earlier = transcript.state.unfinished; // Going on does not bring back what an interruption lost.
      transcript.setWorking(true);
      transcript.history.receive((state) => ({ ...settled(state), unfinished: earlier || CLOSED }));
      onBegin(transcript, this.#isFirst);
      this.#isFirst = false;
      return transcript;
    };
    report("Connecting…", null);
    onChange();
    try {
      const choices = await this.#listener.choices(signal);
      await work({ signal, choices, begin, report: (...status) => void (signal.aborted || report(...status)) });
    } catch (error) {
      reason = error instanceof Problem ? error.message : "Something went wrong in the page.";
      if (reason !== STOPPED) complain(error, name);
    }
    transcript?.history.receive((state) => ({ ...settled(state), unfinished: earlier || reason }));
    transcript?.setWorking(false);
    const hasText = transcript?.state.passages.some(({ text }) => text);
    // A dictation that failed may have no text, but its recording exists nowhere else.
    if (transcript && isNew && !hasText && !(isDictation && reason)) await this.#library.remove(transcript);
    if (reason) return reason === STOPPED ? "Stopped." : "Not finished.";
    if (!hasText && !isDictation) complain(new Problem("No speech was found."), name);
    return hasText ? "Done." : "No speech was found.";
  }
}
