// Goes from one doubtful word to the next, and lets each be heard.

import { accepted, doubtsOf, kept } from "../text/doubts.js";
import { extent } from "../text/passages.js";
import { withoutMarks } from "../text/scripts.js";
import { nearest } from "../text/search.js";
import { textOf } from "../text/timing.js";
import { $, counted, setText } from "./dom.js";
import { mark } from "./marks.js";

const [BEFORE, AFTER] = [1.2, 0.8]; // Seconds that are played around a word.

export class Review {
  #editor;
  #player;

  /** @param {import("./editor.js").Editor} editor @param {import("./player.js").Player} player */
  constructor(editor, player) {
    this.#editor = editor;
    this.#player = player;
  }

  /** The doubtful word that the selection lies in. */
  get current() {
    const { from, to } = this.#editor.selection;
    if (from.passage !== to.passage || !(to.passage || to.offset)) return undefined; // The caret only begins there.
    return doubtsOf(this.#editor.state).find((doubt) => {
      return doubt.passage === from.passage && doubt.from <= from.offset && to.offset <= doubt.to;
    });
  }

  /** Those that the selection touches, so that a whole sentence can be kept at once. */
  get #selected() {
    const { from, to } = this.#editor.selection;
    const touched = doubtsOf(this.#editor.state).filter(({ passage, ...word }) => {
      return (
        (passage - from.passage || word.to - from.offset) > 0 && (passage - to.passage || word.from - to.offset) < 0
      );
    });
    return this.current ? [this.current] : touched;
  }

  draw() {
    const { view, state, canEdit } = this.#editor;
    const [doubts, selected, { current }] = [doubtsOf(state), this.#selected, this];
    const alternative = current?.word.alternative;
    mark(view, "doubtful", doubts);
    setText($("doubts"), doubts.length ? `${counted(doubts.length, "doubtful word")} left` : "No doubtful words left");
    setText($("accept"), alternative ? `Use “${alternative}”` : "Leave it out");
    $("previous").hidden = $("next").hidden = !doubts.length;
    setText($("keep"), selected.length > 1 ? `Keep all ${selected.length}` : "Keep");
    $("decision").hidden = !selected.length || !canEdit;
    $("accept").hidden = alternative === undefined;
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const { current } = this;
    const { passage, offset } = this.#editor.selection.from;
    this.#visit({ passage, offset: current ? (direction > 0 ? current.to : current.from) : offset }, direction);
  }

  accept() {
    const { current } = this;
    if (current?.word.alternative !== undefined) this.#decide(accepted(this.#editor.state, current), current);
  }

  keep() {
    const selected = this.#selected;
    if (selected.length) this.#decide(selected.reduce(kept, this.#editor.state), selected[0]);
  }

  /** @param {Place} place @param {1 | -1} direction */
  #visit(place, direction) {
    const { state } = this.#editor;
    const doubts = doubtsOf(state);
    const doubt = doubts[nearest(doubts, place, direction)];
    if (!doubt) return this.#player.pause();
    // Without its marks, so that typing the right word leaves them.
    const { opening, closing } = withoutMarks(textOf(state.passages[doubt.passage].text, doubt));
    this.#editor.focus();
    this.#editor.select(extent(doubt.passage, doubt.from + opening.length, doubt.to - closing.length));
    this.#player.playExcerpt(doubt.word.start - BEFORE, doubt.word.end + AFTER, doubt.word.start);
  }

  /** @param {State} state @param {import("../text/doubts.js").Doubt} current */
  #decide(state, current) {
    // Where the word has gone, the next one may now begin before it did.
    const { words, text } = state.passages[current.passage];
    const next = extent(current.passage, words.find(({ start }) => start >= current.word.start)?.from ?? text.length);
    if (this.#editor.edit(state, next)) this.#visit(next.from, 1);
  }
}
