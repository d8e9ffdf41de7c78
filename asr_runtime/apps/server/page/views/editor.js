// The transcript on show and the selection in it. Every edit goes through here.

import { withoutStaleAlternatives } from "../text/doubts.js";
import { extent } from "../text/passages.js";
import { emptyState } from "../text/segments.js";
import { $ } from "./dom.js";
import { TextView } from "./text.js";

/** @import { Transcript } from "../saving/transcript.js" */

const NOTHING = emptyState({});
const END_PIXELS = 40; // A reader this near the end is following new text.

export class Editor {
  /** @type {Transcript | null} */ transcript = null;
  #selection = extent(0, 0);
  /** @type {Promise<boolean> | undefined} */ #persisting;
  /** @type {(() => void)[]} */ #editListeners = [];
  #isPointedAt = false; // Whether the focus is on its way by a press on the text, which then places the caret.
  #onChange;
  #endTop = -1; // Where the reader scrolled to the end. A bar that appears later does not take them from it.
  #drawnHeight = 0; // The scroller's in the last frame, which is the one that the reader scrolled.

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
    this.view = new TextView(onChange);
    document.addEventListener("selectionchange", () => this.hasFocus && onChange());
    this.view.scroller.addEventListener("scroll", () => {
      this.#endTop = this.#isNearEnd ? this.view.scroller.scrollTop : -1;
    });
    new ResizeObserver(([{ target }]) => (this.#drawnHeight = target.clientHeight)).observe(this.view.scroller);
    this.view.element.onblur = () => this.#remember();
    // A browser that gives the focus back, as after a dialog, puts the caret at the start.
    this.view.element.onfocus = () => {
      if (!this.#isPointedAt && this.state.passages.length) this.view.select(this.#remembered);
      this.#isPointedAt = false;
    };
    /** @param {Event} event */
    const notePress = ({ type, target }) => {
      const isText = target instanceof Element && this.view.element.contains(target) && !target.closest("header");
      this.#isPointedAt = type === "pointerdown" && isText && !this.hasFocus;
    };
    for (const type of ["pointerdown", "keydown"]) document.addEventListener(type, notePress, true);
  }

  /** @param {() => void} listener */
  onEdit(listener) {
    this.#editListeners.push(listener);
  }

  get state() {
    return this.transcript?.state ?? NOTHING;
  }

  /** Not while another tab's job adds to it, as every piece of new text would end the undo history here. */
  get canEdit() {
    return !!this.transcript && (this.transcript.isWorking || !this.transcript.isBusy);
  }

  get #isNearEnd() {
    const { scrollHeight, scrollTop, clientHeight } = this.view.scroller;
    return scrollHeight - scrollTop - Math.max(clientHeight, this.#drawnHeight) < END_PIXELS;
  }

  get hasFocus() {
    return document.activeElement === this.view.element;
  }

  /** It outlasts the focus, for the buttons and dialogs that act on it. @returns {Extent} */
  get selection() {
    if (this.hasFocus) this.#remember();
    return this.#remembered;
  }

  /** Kept within the text, which may have changed since. @returns {Extent} */
  get #remembered() {
    const { passages } = this.state;
    /** @param {Place} place */
    const within = ({ passage, offset }) => {
      const index = Math.max(Math.min(passage, passages.length - 1), 0);
      return { passage: index, offset: Math.min(offset, passages[index]?.text.length ?? 0) };
    };
    return { from: within(this.#selection.from), to: within(this.#selection.to) };
  }

  /** @param {Transcript | null} transcript */
  show(transcript) {
    if (transcript === this.transcript) return;
    // What is half done in these belongs to the transcript that is leaving.
    $("name").blur();
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    this.transcript = transcript;
    $("editor").hidden = !transcript;
    this.view.clear();
    this.draw();
    this.view.scroller.scrollTop = 0;
    const { lastEdited } = this.state;
    this.#selection = { from: lastEdited, to: lastEdited };
    if (lastEdited.passage || lastEdited.offset) this.select(this.#remembered);
    this.#onChange();
  }

  /** @param {boolean} mayFollow Whether new text at the end may scroll into view. */
  draw(mayFollow = false) {
    const { view, state } = this;
    const { scroller } = view;
    const editable = String(this.canEdit && state.passages.length > 0);
    if (view.element.contentEditable !== editable) view.element.contentEditable = editable;
    if (view.passages === state.passages) return;
    const isAtEnd = this.#isNearEnd || scroller.scrollTop === this.#endTop;
    // A file is checked from its start, so its text is followed only by a reader who has gone to the end.
    const follows = mayFollow && isAtEnd && (state.isDictation || scroller.scrollTop > 0);
    view.draw(state.passages);
    this.#endTop = -1;
    if (follows) scroller.scrollTop = scroller.scrollHeight;
  }

  /**
   * Whether it was made.
   * @param {State} state
   * @param {Extent} [selection] The one after it.
   * @param {boolean} [goesOn] With the last undo step.
   */
  edit(state, selection, goesOn) {
    const tentative = this.transcript?.isWorking && this.state.passages.find(({ isTentative }) => isTentative);
    if (!this.canEdit || (tentative && !state.passages.includes(tentative))) return false;
    const edited = { ...withoutStaleAlternatives(this.state, state), lastEdited: (selection ?? this.selection).from };
    this.transcript?.history.edit(edited, this.selection, goesOn);
    if (selection) this.select(selection);
    for (const listener of this.#editListeners) listener();
    this.#persisting ??= navigator.storage?.persist(); // Or the browser may drop the user's work when the disk fills.
    return true;
  }

  /** @param {"undo" | "redo"} direction */
  travel(direction) {
    const selection = this.canEdit && this.transcript?.history[direction](this.selection);
    if (selection) this.select(selection);
  }

  /** It takes no focus: selecting in the browser would. @param {Extent} selection */
  select(selection) {
    const hadFocus = this.hasFocus;
    this.#selection = selection;
    if (!this.state.passages.length) return;
    if (hadFocus) this.view.select(this.#remembered);
    const { passage, offset } = this.#remembered.from;
    this.view.reveal({ passage, from: offset, to: offset });
    this.#onChange();
  }

  /** New text is followed from there. */
  scrollToEnd() {
    const { scroller } = this.view;
    scroller.scrollTop = scroller.scrollHeight;
    this.#endTop = scroller.scrollTop;
  }

  /** Not where that would bring up a keyboard over the text. */
  focus() {
    this.#isPointedAt = false;
    if (!matchMedia("(pointer: coarse)").matches) this.view.element.focus({ preventScroll: true });
  }

  #remember() {
    this.#selection = this.view.selection ?? this.#selection;
  }
}
