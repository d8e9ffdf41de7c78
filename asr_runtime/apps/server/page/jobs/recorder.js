// Stores what the microphone hears at the end of a transcript's recording, a second at a time.

import { RATE } from "../saving/recording.js";

export class Recorder {
  /** @type {number[]} */ #samples = [];
  #heard = 0; // At the microphone's rate.
  #made = 0; // At the recording's.
  #sum = 0;
  #count = 0;
  #first;
  #transcript;
  #rate;

  /** @param {import("../saving/transcript.js").Transcript} transcript @param {number} rate The microphone's. */
  constructor(transcript, rate) {
    const { duration, passages } = transcript.state;
    this.#first = Math.round(Math.max(duration, passages.at(-1)?.words.at(-1)?.end ?? 0) * RATE);
    this.#transcript = transcript;
    this.#rate = rate;
    addEventListener("beforeunload", this.#store);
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
    if (this.#samples.length >= RATE) this.#store();
  }

  finish() {
    removeEventListener("beforeunload", this.#store);
    this.#store();
  }

  #store = () => {
    if (!this.#samples.length) return;
    const { history, recording } = this.#transcript;
    const [samples, end] = [Int16Array.from(this.#samples.splice(0)), this.#first + this.#made];
    history.receive((state) => ({ ...state, duration: end / RATE }));
    recording.addSamples(samples, end - samples.length);
  };
}
