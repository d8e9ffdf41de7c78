// Runs one job at a time. A job has its transcript from its first moment, and however it ends, the work so far stays.

import { hasText, settled } from "../text/segments.js";
import { Problem, server, UNREACHABLE } from "./server.js";

/** @import { Library } from "../saving/library.js" */
/** @import { Transcript } from "../saving/transcript.js" */

const CLOSED = "The page was closed before the end.";
const STOPPED = "It was stopped.";
const NO_SPEECH = "No speech was found.";
const SLIP_SECONDS = 3; // A dictation without words that is shorter was begun by mistake.
// The first of these that any job had is said of them all.
const OUTCOMES = /** @type {const} */ (["Stopped.", "Not finished.", "Done.", NO_SPEECH]);

/**
 * @typedef {object} Job
 * @property {Transcript} transcript
 * @property {boolean} isNew Whether the transcript was made for it.
 * @property {boolean} isDictation
 * @property {Promise<boolean>} isClaimed
 * @property {(run: Run) => Promise<void>} work It throws the signal's reason if it was stopped short.
 *
 * @typedef {object} Run
 * @property {Transcript} transcript
 * @property {AbortSignal} signal
 * @property {(asked: Choices, report: (status: string) => void) => Promise<Served>} reach Waits for the server.
 * @property {() => void} begin Called once text or speech is on its way.
 * @property {(status: string, share?: number | null) => void} report The share is null while it is unknown.
 *
 * @typedef {{fields: Choices, model: ServedModel, mostBytes: number}} Served
 *
 * @typedef {object} Listener
 * @property {(asked: Choices, report: (status: string) => void, signal: AbortSignal) => Promise<Served>} reach
 * @property {(status: string, share?: number | null) => void} report
 * @property {(error: unknown, subject: string) => void} complain
 * @property {(job: Job, isFirst: boolean) => void} onBegin
 * @property {() => void} onChange
 */

export class Queue {
  /** @type {Job[]} */ #waiting = [];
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

  /** @param {Job} job */
  async add(job) {
    this.#waiting.push(job);
    if (this.running) return this.#listener.onChange();
    this.#isFirst = true;
    const outcomes = new Set();
    while ((this.running = this.#waiting.shift() ?? null)) {
      const job = this.running;
      outcomes.add(await server.watching(() => this.#run(job)));
    }
    this.#listener.report(OUTCOMES.find((outcome) => outcomes.has(outcome)) ?? "");
    this.#listener.onChange();
  }

  /** Stop is how a dictation ends, so the files that wait for one go on. */
  stop() {
    if (!this.running || this.isStopping) return;
    for (const job of this.running.isDictation ? [] : this.#waiting.splice(0)) {
      this.#listener.complain(new Problem("It was not begun."), job.transcript.state.name);
      job.isClaimed.then((isClaimed) => void (isClaimed && this.#end(job, STOPPED, job.isNew)));
    }
    this.#listener.report("Stopping…", null);
    this.#stop.abort(new Problem(STOPPED));
    this.#listener.onChange();
  }

  /** @param {Job} job @returns {Promise<(typeof OUTCOMES)[number]>} */
  async #run(job) {
    const { transcript, isDictation, isNew } = job;
    const { signal } = (this.#stop = new AbortController());
    const { complain, report, reach, onBegin, onChange } = this.#listener;
    report("Connecting…", null);
    onChange();
    if (!(await job.isClaimed)) {
      complain(
        new Problem(transcript.isGone ? "It has been removed." : "Another tab is adding to it."),
        transcript.state.name,
      );
      return "Not finished.";
    }
    const earlier = isDictation ? transcript.state.unfinished : ""; // Going on does not bring back what was missed.
    let [reason, hasBegun, isRefused] = ["", false, false];
    const begin = () => {
      hasBegun = true;
      transcript.history.receive((state) => ({ ...settled(state), unfinished: earlier || CLOSED }));
      onBegin(job, this.#isFirst);
      this.#isFirst = false;
    };
    try {
      await job.work({
        transcript,
        signal,
        begin,
        reach: (asked, report) => reach(asked, report, signal),
        report: (...status) => void (signal.aborted || report(...status)),
      });
    } catch (error) {
      reason = error instanceof Problem ? error.message : "Something went wrong in the page.";
      isRefused = !hasBegun && reason !== STOPPED && error instanceof Problem && error.code !== UNREACHABLE;
      if (reason !== STOPPED) complain(error, transcript.state.name);
    }
    const [{ duration, name }, isEmpty] = [transcript.state, !hasText(transcript.state)];
    // A file is still on the user's disk, but a dictation's recording exists nowhere else.
    const isWorthless = isDictation ? duration < SLIP_SECONDS && !(reason && duration) : !reason || isRefused;
    await this.#end(job, earlier || (isDictation && !hasBegun ? "" : reason), isNew && isEmpty && isWorthless);
    if (reason) return reason === STOPPED ? "Stopped." : "Not finished.";
    if (isEmpty && !isDictation) complain(new Problem(NO_SPEECH), name);
    return isEmpty ? NO_SPEECH : "Done.";
  }

  /** @param {Job} job @param {string} unfinished @param {boolean} isUnwanted */
  async #end({ transcript }, unfinished, isUnwanted) {
    transcript.history.receive((state) => ({ ...settled(state), unfinished, request: null }));
    if (isUnwanted) await this.#library.remove(transcript).catch(() => {}); // Then it stays, with its reason.
    await transcript.release();
  }
}
