// Stores what the microphone hears at the end of a transcript's recording, a second at a time.

import { RATE } from "../saving/recording.js";

/** @import { Transcript } from "../saving/transcript.js" */

// A busy server refuses a stream some seconds after it has accepted the socket, which must leave an earlier dictation
// as it was. So nothing is stored until there are words, or this much audio.
const REFUSAL_SECONDS = 30;

export class Recorder {
  /** @type {number[]} */ #samples = [];
  #heard = 0; // At the microphone's rate.
  #made = 0; // At the recording's.
  #sum = 0;
  #count = 0;
  #first = 0;
  /** @type {Transcript | undefined} */ #transcript;
  #begin;
  #rate;

  /**
   * @param {() => Transcript} begin Called with the first words, or once the server has had time to refuse.
   * @param {number} rate The microphone's.
   */
  constructor(begin, rate) {
    this.#begin = begin;
    this.#rate = rate;
  }

  get transcript() {
    if (!this.#transcript) {
      this.#transcript = this.#begin();
      this.#first = Math.round(this.#transcript.state.duration * RATE);
    }
    return this.#transcript;
  }

  /** Where it began in the transcript, in seconds. */
  get start() {
    return this.#first / RATE;
  }

  /** Each sample is the mean of those that it stands for, which is enough for listening. @param {Int16Array} block */
  add(block) {
    for (const sample of block) {
      this.#sum += sample;
      this.#count++;
      const due = Math.floor((++this.#heard * RATE) / this.#rate);
      if (due === this.#made) continue;
      for (; this.#made < due; this.#made++) this.#samples.push(this.#sum / this.#count);
      this.#sum = this.#count = 0;
    }
    if (this.#samples.length >= RATE * (this.#transcript ? 1 : REFUSAL_SECONDS)) this.#store();
  }

  /** @param {boolean} isUnheard Whether the server hung, so that there may be speech in it without any words. */
  finish(isUnheard) {
    if ((this.#transcript || isUnheard) && this.#samples.length) this.#store();
  }

  #store() {
    const { history, recording } = this.transcript;
    const [samples, end] = [Int16Array.from(this.#samples.splice(0)), this.#first + this.#made];
    history.receive((state) => ({ ...state, duration: end / RATE }));
    recording.addSamples(samples, end - samples.length);
  }
}
