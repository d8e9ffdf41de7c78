// Keeps the audio element loaded with the recording of the transcript on show.

import { listeningCopy, seeksExactly } from "../jobs/copying.js";
import { Problem } from "../jobs/server.js";
import { wordAt } from "../text/passages.js";
import { complain } from "./bar.js";
import { clock } from "./dom.js";

const SHORTFALL = 2; // Seconds. A recording that ends this long before the text is another one.

export class Source {
  /** @type {Blob | undefined} */ original;
  /** @type {import("../saving/recording.js").Recording | undefined} */ #recording;
  #version = 0;
  #loads = 0; // By which a load knows that a later one has begun.
  #isWaiting = false;
  #withdraw = () => {}; // What was said of the last recording.
  #audio;
  #editor;
  #onChange;

  /** @param {HTMLAudioElement} audio @param {import("./editor.js").Editor} editor @param {() => void} onChange */
  constructor(audio, editor, onChange) {
    this.#audio = audio;
    this.#editor = editor;
    this.#onChange = onChange;
  }

  get canPlay() {
    return !!this.#audio.src && !this.#audio.error;
  }

  get isMissing() {
    return !!this.#recording && !this.canPlay && !this.#isWaiting;
  }

  update() {
    const { transcript, state } = this.#editor;
    const recording = transcript?.isBusy && state.isDictation ? undefined : transcript?.recording;
    if (recording === this.#recording && (!recording || recording.version === this.#version)) return;
    if (recording !== this.#recording) {
      this.original = undefined;
      this.#use(undefined);
    }
    [this.#recording, this.#version] = [recording, recording?.version ?? 0];
    this.#load();
  }

  async #load() {
    const [load, recording, { name }] = [++this.#loads, this.#recording, this.#editor.state];
    const isLatest = () => load === this.#loads;
    this.#isWaiting = true;
    this.#withdraw();
    try {
      const { original, copy } = (await recording?.load()) ?? {};
      if (!isLatest() || !original) return;
      this.original = original;
      const plays = await this.#use(copy ?? original);
      const isGood = copy || (plays && Number.isFinite(this.#audio.duration) && (await seeksExactly(original)));
      if (!isLatest()) return;
      if (isGood) return this.#checkLength();
      const made = await listeningCopy(original);
      if (isLatest()) recording?.setCopy(made);
    } catch (error) {
      const fault = this.canPlay ? "may be heard at the wrong place" : "cannot be played";
      const reason = error instanceof Problem ? ` ${error.message}` : "";
      const message = `The recording ${fault}, as no copy for this browser could be made.${reason}`;
      if (isLatest()) this.#withdraw = complain(new Problem(message), name);
    } finally {
      if (isLatest()) this.#isWaiting = false;
      this.#onChange();
    }
  }

  /**
   * Whether it can be played. What was playing goes on.
   * @param {Blob | undefined} blob @returns {Promise<boolean>}
   */
  #use(blob) {
    const audio = this.#audio;
    const { state } = this.#editor;
    const resumed = state.lastEdited.passage || state.lastEdited.offset ? wordAt(state, state.lastEdited) : undefined;
    const [currentTime, paused] = [audio.src ? audio.currentTime : (resumed?.start ?? 0), audio.paused];
    URL.revokeObjectURL(audio.src);
    if (blob) audio.src = URL.createObjectURL(blob);
    else audio.removeAttribute("src");
    audio.load();
    if (blob) audio.currentTime = currentTime;
    if (blob && !paused) audio.play().catch(() => {});
    this.#onChange();
    return new Promise((resolve) => {
      audio.onloadedmetadata = audio.onerror = () => {
        resolve(!audio.error);
        this.#onChange();
      };
    });
  }

  #checkLength() {
    const [{ passages, name, isDictation }, { duration }] = [this.#editor.state, this.#audio];
    const end = passages.findLast(({ words }) => words.length)?.words.at(-1)?.start ?? 0;
    const message = `The recording ends at ${clock(duration)}, and the text at ${clock(end)}. Is it the right one?`;
    if (duration + SHORTFALL < end && !isDictation) this.#withdraw = complain(new Problem(message), name);
  }
}
