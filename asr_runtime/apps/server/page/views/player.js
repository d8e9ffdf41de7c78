// The page's one player. It marks the word that is being said, and goes where the reader points.

import { tabs } from "../saving/tabs.js";
import { wordAt, wordAtTime } from "../text/passages.js";
import { $, clock, field, part, setText } from "./dom.js";
import { mark } from "./marks.js";
import { Source } from "./source.js";

/** @import { Editor } from "./editor.js" */

// In seconds.
const SKIP = 3;
const SEEK_ERROR = 0.01; // A seek can land just before.

const audio = part("audio", HTMLAudioElement);
const speed = part("speed", HTMLSelectElement);
const position = field("position");

export class Player {
  /** @type {{end: number, back: number} | null} */ #excerpt = null;
  /** @type {Match | null} The word up to which the text has followed. */ #playing = null;
  #frame = 0;
  #editor;
  #isTyping;

  /** @param {Editor} editor @param {() => boolean} isTyping @param {() => void} onChange */
  constructor(editor, isTyping, onChange) {
    this.#editor = editor;
    this.#isTyping = isTyping;
    this.source = new Source(audio, editor, onChange);
    audio.onplay = () => {
      tabs.tell("playing");
      this.#tick();
    };
    audio.onpause = audio.ontimeupdate = audio.onseeking = () => this.#tick();
    audio.onemptied = () => (this.#excerpt = null);
    tabs.on("playing", () => audio.pause());
    speed.onchange = () => (audio.playbackRate = audio.defaultPlaybackRate = Number(speed.value));
    position.oninput = () => {
      this.#seek(position.valueAsNumber);
      const word = wordAtTime(editor.state, position.valueAsNumber);
      if (word) editor.view.reveal(word);
    };
  }

  get canPlay() {
    return this.source.canPlay;
  }

  get isPlaying() {
    return !audio.paused;
  }

  get #wordNow() {
    if (!this.isPlaying) return null;
    const { state, selection } = this.#editor;
    return wordAtTime(state, audio.currentTime + SEEK_ERROR, [selection.from.passage, this.#playing?.passage]);
  }

  draw() {
    this.source.update();
    $("player").hidden = !this.canPlay;
    $("no-recording").hidden = !this.source.isMissing;
    this.#show();
  }

  toggle() {
    this.#excerpt = null;
    if (this.isPlaying) audio.pause();
    else this.#play();
  }

  pause() {
    audio.pause();
  }

  /** @param {1 | -1} direction */
  skip(direction) {
    this.#seek(audio.currentTime + direction * SKIP);
  }

  /** @param {1 | -1} direction */
  changeSpeed(direction) {
    speed.selectedIndex = Math.max(0, Math.min(speed.selectedIndex + direction, speed.length - 1));
    speed.dispatchEvent(new Event("change"));
  }

  /** @param {Place} place */
  goTo(place) {
    const word = wordAt(this.#editor.state, place);
    if (word) this.#seek(word.start);
  }

  /** @param {Place} place */
  playFrom(place) {
    this.goTo(place);
    this.#play();
  }

  /**
   * Then it goes back to `back`.
   * @param {number} start @param {number} end @param {number} back
   */
  playExcerpt(start, end, back = start) {
    this.#seek(start);
    this.#excerpt = { end, back };
    this.#play();
  }

  #play() {
    if (this.canPlay) audio.play().catch(() => {}); // It was paused at once, or reports its own error.
    this.#playing = this.#wordNow; // The first frame may come late.
  }

  /** @param {number} time */
  #seek(time) {
    this.#excerpt = null;
    if (this.canPlay) audio.currentTime = Math.max(time, 0);
  }

  /** At every frame, since `timeupdate` comes less often than words do. */
  #tick(isFrame = false) {
    if (this.#excerpt && audio.currentTime >= Math.min(this.#excerpt.end, audio.duration)) {
      audio.pause();
      this.#seek(this.#excerpt.back);
    }
    const [before, word, { view }] = [this.#playing, this.#wordNow, this.#editor];
    this.#playing = word;
    const hasMoved = word?.passage !== before?.passage || word?.from !== before?.from;
    if (hasMoved || !isFrame) this.#show(); // Painting hours of text at every frame would slow typing down.
    // A reader who has scrolled away, or is typing, stays where they are.
    const isFollowing = () => before && !this.#isTyping() && view.passages[before.passage] && view.isInView(before);
    if (hasMoved && word && isFollowing()) view.reveal(word);
    cancelAnimationFrame(this.#frame);
    if (this.isPlaying) this.#frame = requestAnimationFrame(() => this.#tick(true));
  }

  #show() {
    const { state, view } = this.#editor;
    const [time, length] = [audio.currentTime, Number.isFinite(audio.duration) ? audio.duration : state.duration];
    const word = this.#wordNow;
    mark(view, "playing", word ? [word] : []);
    $("play").ariaLabel = this.isPlaying ? "Pause" : "Play";
    Object.assign(position, { max: length, value: time, ariaValueText: clock(time) });
    setText($("time"), `${clock(time)} / ${clock(length)}`);
  }
}
