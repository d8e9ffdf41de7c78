// Goes from one doubt to the next, and lets each be heard. After a correction, the places like it come first.

import { accepted } from "../text/accepting.js";
import { correctionOf, placesFor } from "../text/corrections.js";
import { doubtsOf, extentOf, kept } from "../text/doubts.js";
import { extent } from "../text/passages.js";
import { withoutMarks } from "../text/scripts.js";
import { nearest } from "../text/search.js";
import { textOf } from "../text/timing.js";
import { $, counted, setText } from "./dom.js";
import { mark } from "./marks.js";

const [BEFORE, AFTER] = [1.2, 0.8]; // Seconds that are played around a doubt.
const LOOK_AFTER = 600; // Milliseconds after a keystroke, so that a half-typed word is not looked for.

export class Review {
  /** @type {{find: (passages: Passage[]) => Doubt[], passed: Set<string>, passage: number, start: number} | null} */
  #offers = null;
  /** @type {(() => void) | null} Looks for the places like the last typed correction. */ #look = null;
  /** @type {import("../saving/transcript.js").Transcript | null} The one that was corrected. */ #transcript = null;
  #timer = 0;
  #editor;
  #player;
  #onChange;

  /** @param {import("./editor.js").Editor} editor @param {import("./player.js").Player} player @param {() => void} onChange */
  constructor(editor, player, onChange) {
    this.#editor = editor;
    this.#player = player;
    this.#onChange = onChange;
  }

  /** The places where the last correction may fit. */
  get #offered() {
    const [offers, { state, transcript }] = [this.#offers, this.#editor];
    if (!offers || transcript !== this.#transcript) return [];
    return offers.find(state.passages).filter(({ identity }) => !offers.passed.has(identity));
  }

  /** The one that the selection lies in. */
  get current() {
    const { from, to } = this.#editor.selection;
    if (!(to.passage || to.offset)) return undefined; // The caret only begins there.
    /** @param {Doubt} doubt */
    const holdsIt = (doubt) => compare(extentOf(doubt).from, from) <= 0 && compare(to, extentOf(doubt).to) <= 0;
    return this.#offered.find(holdsIt) ?? doubtsOf(this.#editor.state).find(holdsIt);
  }

  /** Those that the selection touches, so that a whole sentence can be kept at once. */
  get #selected() {
    const [{ from, to }, { current }] = [this.#editor.selection, this];
    /** @param {Doubt} doubt */
    const isTouched = (doubt) => compare(extentOf(doubt).to, from) > 0 && compare(extentOf(doubt).from, to) < 0;
    return current ? [current] : doubtsOf(this.#editor.state).filter(isTouched);
  }

  draw() {
    const { view, state, canEdit } = this.#editor;
    const [doubts, offered, selected, { current }] = [doubtsOf(state), this.#offered, this.#selected, this];
    const alternative = current?.alternative;
    const parts = [...doubts, ...offered].flatMap(({ parts }) => parts);
    const left = doubts.length ? `${counted(doubts.length, "doubt")} left` : "No doubts left";
    mark(view, "doubtful", parts);
    setText($("doubts"), offered.length ? `${counted(offered.length, "more place")} like your correction` : left);
    setText($("accept"), alternative ? `Use “${alternative}”` : "Leave it out");
    $("previous").hidden = $("next").hidden = !parts.length;
    setText($("keep"), selected.length > 1 ? `Keep all ${selected.length}` : "Keep");
    $("decision").hidden = !selected.length || !canEdit;
    $("accept").hidden = alternative === undefined;
  }

  /** @param {Passage} before @param {Passage} after */
  noteTyping(before, after) {
    const { transcript } = this.#editor;
    this.#look = () => {
      this.#look = null;
      if (transcript === this.#editor.transcript) this.#offer(before, after);
      this.#onChange();
    };
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#look?.(), LOOK_AFTER);
  }

  /** @param {1 | -1} direction */
  step(direction) {
    this.#look?.();
    const { current } = this;
    const isOffer = this.#pass(current);
    const place = current ? extentOf(current)[direction > 0 ? "to" : "from"] : this.#editor.selection.from;
    this.#visit(place, direction, isOffer);
  }

  accept() {
    const [{ current }, { state }] = [this, this.#editor];
    if (current?.alternative !== undefined) this.#decide(accepted(state, current), current);
  }

  keep() {
    const selected = this.#selected;
    if (selected.length) this.#decide(selected.reduce(kept, this.#editor.state), selected[0]);
  }

  /** @param {Passage} before @param {Passage | undefined} after */
  #offer(before, after) {
    const { state, transcript, selection } = this.#editor;
    const correction = after && correctionOf(before, after);
    if (!correction) return;
    const find = placesFor(state, correction);
    this.#offers = { find, passed: new Set(), passage: selection.from.passage, start: correction.start };
    this.#transcript = transcript;
  }

  /** An offer is made once. Gives whether it was one. @param {Doubt | undefined} doubt */
  #pass(doubt) {
    return !!doubt && this.#offered.includes(doubt) && !!this.#offers?.passed.add(doubt.identity);
  }

  /** @param {Place} place @param {1 | -1} direction @param {boolean} wasOffer */
  #visit(place, direction, wasOffer) {
    const [{ state }, offered] = [this.#editor, this.#offered];
    // After the last offer, the review goes on from the correction.
    const from = wasOffer && this.#offers && !offered.length ? placeOf(state, this.#offers) : place;
    const doubts = offered.length ? offered : doubtsOf(state);
    const doubt = doubts[nearest(doubts, from, direction)];
    if (!doubt) return this.#player.pause();
    // Without its marks, so that typing the right words leaves them.
    const marks = doubt.parts.map((part) => withoutMarks(textOf(state.passages[part.passage].text, part)));
    const selection = extentOf(doubt);
    selection.from.offset += marks[0].opening.length;
    selection.to.offset -= marks[marks.length - 1].closing.length;
    this.#editor.focus();
    this.#editor.select(selection);
    this.#player.playExcerpt(doubt.start - BEFORE, doubt.end + AFTER, doubt.start);
  }

  /** @param {State} state @param {Doubt} current */
  #decide(state, current) {
    const [before, isOffer] = [this.#editor.state.passages[current.passage], this.#offered.includes(current)];
    const next = placeOf(state, current);
    if (!this.#editor.edit(state, extent(next.passage, next.offset))) return;
    if (isOffer) this.#offers?.passed.add(current.identity);
    else this.#offer(before, state.passages[current.passage]);
    this.#visit(next, 1, isOffer);
  }
}

/** @param {Place} one @param {Place} other */
const compare = (one, other) => one.passage - other.passage || one.offset - other.offset;

/**
 * By its time, since what stood there may have gone.
 * @param {State} state @param {{passage: number, start: number}} where @returns {Place}
 */
function placeOf({ passages }, where) {
  const passage = Math.min(where.passage, passages.length - 1);
  const { words, text } = passages[passage];
  return { passage, offset: words.find(({ start }) => start >= where.start)?.from ?? text.length };
}
