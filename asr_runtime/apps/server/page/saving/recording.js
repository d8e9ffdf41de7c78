// A transcript's audio: a file, perhaps with a copy for listening, or the parts of a dictation.

import * as database from "./database.js";
import { Retrying } from "./retrying.js";
import { tabs } from "./tabs.js";

export const RATE = 16_000; // Of a dictation, whatever its microphones had.

export class Recording {
  version = 0; // It rises when there is other audio to load.
  /** @type {Set<RecordingPart>} */ #unsaved = new Set();
  #writing;
  #onAdded;

  /**
   * @param {string} id @param {() => void} onAdded The transcript must be stored first, and then calls `save`.
   * @param {() => void} onChange @param {(error: unknown) => () => void} onFailure
   */
  constructor(id, onAdded, onChange, onFailure) {
    this.id = id;
    this.onChange = onChange;
    this.#onAdded = onAdded;
    this.#writing = new Retrying(() => this.#write(), onFailure, onChange);
  }

  get isSaved() {
    return !this.#unsaved.size;
  }

  get hasFailed() {
    return this.#writing.hasFailed;
  }

  /** After a failure it takes its time, or each keystroke would copy a large file. */
  save() {
    if (!this.isSaved && !this.hasFailed) this.#writing.run();
  }

  /** Its transcript has been removed. */
  discard() {
    this.#unsaved.clear();
  }

  /** @param {Blob} blob */
  setFile(blob) {
    this.#unsaved.clear();
    this.#add("file", blob);
  }

  /** @param {Blob} blob */
  setCopy(blob) {
    this.#add("copy", blob);
  }

  /** @param {Int16Array<ArrayBuffer>} samples @param {number} firstSample */
  addSamples(samples, firstSample) {
    this.#add("samples", new Blob([samples]), firstSample);
  }

  /** @returns {Promise<{original?: Blob, copy?: Blob}>} */
  async load() {
    const parts = [...this.#unsaved];
    // Reading would wait until a large file has been written.
    if (parts[0]?.kind !== "file") parts.push(...(await database.readRecording(this.id).catch(() => [])));
    const [file, copy] = ["file", "copy"].map((wanted) => parts.find(({ kind }) => kind === wanted)?.blob);
    return {
      original: file ?? (parts.length ? wav(parts.sort((a, b) => a.firstSample - b.firstSample)) : undefined),
      copy,
    };
  }

  noteChange() {
    this.version++;
    this.onChange();
  }

  /** @param {RecordingPart["kind"]} kind @param {Blob} blob */
  #add(kind, blob, firstSample = 0) {
    const part = { id: this.id, kind, firstSample, blob };
    this.#unsaved.add(part);
    this.noteChange();
    this.#onAdded();
  }

  async #write() {
    for (const part of this.#unsaved) {
      await database.writeRecording(part);
      this.#unsaved.delete(part);
      tabs.tell("recorded", this.id);
    }
  }
}

/** Silence stands for what was never stored. @param {RecordingPart[]} parts */
function wav(parts) {
  let bytes = 0;
  const data = parts.flatMap(({ firstSample, blob }) => {
    const gap = 2 * firstSample - bytes;
    if (gap < 0) return []; // It was read while it was being stored.
    bytes += gap + blob.size;
    return [new Uint8Array(gap), blob];
  });
  const format = [Uint32Array.of(16), Uint16Array.of(1, 1), Uint32Array.of(RATE, 2 * RATE), Uint16Array.of(2, 16)];
  const header = ["RIFF", Uint32Array.of(36 + bytes), "WAVEfmt ", ...format, "data", Uint32Array.of(bytes)];
  return new Blob([...header, ...data], { type: "audio/wav" });
}
