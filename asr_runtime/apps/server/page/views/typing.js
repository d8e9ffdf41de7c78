// Turns the browser's input events into edits.
//
// Inside a passage the browser edits the text itself, which input methods, autocorrection and the spelling checker
// need, and the result is read back. Whatever crosses the edge of a passage is done here.

import { commonEnds } from "../text/difference.js";
import { extent, isCaret, withJoined, withLines, withPassage, withText } from "../text/passages.js";
import { separator } from "../text/scripts.js";
import { keysOf } from "./keys.js";

/** @import { Editor } from "./editor.js" */

const INSIDE = /^insert(Text|ReplacementText|CompositionText|FromComposition|Transpose|FromYank)$|^delete(?!ByDrag)/;

export class Typing {
  lastAt = -Infinity; // When a key last changed the text, as performance.now() tells it.
  /**
   * Keystrokes at one place are one edit of the passage as it was before them. So a word that is deleted letter by
   * letter and typed anew has the time that it had. `head` and `tail` count the characters that are still untouched.
   * @type {{base: Passage, result: Passage, state: State, head: number, tail: number} | null}
   */
  #run = null;
  #editor;
  #onTyped;

  /** @param {Editor} editor @param {(before: Passage, after: Passage) => void} onTyped For a whole run so far. */
  constructor(editor, onTyped) {
    this.#editor = editor;
    this.#onTyped = onTyped;
    const { element } = editor.view;
    element.addEventListener("beforeinput", (event) => this.#intercept(event));
    element.addEventListener("input", () => this.#readBack());
    element.addEventListener("compositionstart", () => {
      const { from, to } = editor.selection;
      if (from.passage !== to.passage) this.replace("");
    });
    element.addEventListener("keydown", (event) => {
      // Chromium selects nothing where the text begins with something that is not editable.
      if (keysOf(event) !== "ctrl+a" || !editor.state.passages.length) return;
      event.preventDefault();
      editor.view.select(editor.view.everything);
    });
    element.addEventListener("paste", (event) => {
      event.preventDefault();
      const text = event.clipboardData?.getData("text/plain");
      if (text) this.replace(text);
    });
    element.oncopy = element.oncut = (event) => this.#copy(event);
  }

  /** @param {string} text @param {Extent} selection */
  replace(text, selection = this.#editor.selection) {
    const editor = this.#editor;
    const { passages } = editor.state;
    let { from, to } = selection;
    // A triple click selects up to the start of the next passage, which typing must not pull in.
    if (text && to.passage > from.passage && !to.offset && from.offset < passages[from.passage].text.length) {
      to = { passage: to.passage - 1, offset: passages[to.passage - 1].text.length };
    }
    this.lastAt = performance.now();
    if (!/[\n\r\t]/.test(text)) {
      const { state, match } = withJoined(editor.state, { from, to });
      if (this.#type(match, text, state)) editor.select(extent(from.passage, from.offset + text.length));
    } else {
      const edited = withLines(editor.state, { from, to }, text);
      editor.edit(edited.state, edited.selection);
    }
  }

  /** With the one before it. @param {number} index */
  join(index) {
    const [before, passage] = [index - 1, index].map((at) => this.#editor.state.passages[at]);
    if (!before || !passage) return;
    const gap = { from: { passage: index - 1, offset: before.text.length }, to: { passage: index, offset: 0 } };
    this.replace(separator(before.text, passage.text), gap);
  }

  /** @param {InputEvent} event */
  #intercept(event) {
    const { inputType: type, data, cancelable } = event;
    const { selection, state, view } = this.#editor;
    const { from, to } = selection;
    const { length } = state.passages[from.passage].text;
    const text = type.startsWith("delete") ? "" : (data ?? event.dataTransfer?.getData("text/plain") ?? "");
    const [isBackward, isForward] = [type.endsWith("Backward"), type.endsWith("Forward")];
    const isJoin = isCaret(selection) && ((isBackward && !from.offset) || (isForward && from.offset === length));
    const takesAll = to.offset - from.offset === length; // The browser would take the paragraph too.
    const { anchorNode, focusNode } = getSelection() ?? {};
    const isInText = anchorNode instanceof Text && !!focusNode && view.indexOf(focusNode) === from.passage;
    const isInside = from.passage === to.passage && isInText && !isJoin && !takesAll && !text.includes("\n");
    if (!cancelable || (isInside && INSIDE.test(type))) return;
    event.preventDefault();
    if (type === "historyUndo" || type === "historyRedo") this.#editor.travel(type === "historyUndo" ? "undo" : "redo");
    else if (type === "insertParagraph" || type === "insertLineBreak") this.replace("\n");
    else if (isJoin) this.join(from.passage + Number(isForward));
    else if (INSIDE.test(type)) this.replace(text);
  }

  #readBack() {
    const editor = this.#editor;
    const { view, selection } = editor;
    const caret = view.selection?.to;
    if (caret && view.isIntact(caret.passage)) {
      const { passage, offset } = caret;
      const [old, text] = [editor.state.passages[passage].text, view.textAt(passage)];
      const { head, tail } = commonEnds(old, text, text.length - offset);
      this.lastAt = performance.now();
      const match = { passage, from: head, to: old.length - tail };
      if (old === text || this.#type(match, text.slice(head, text.length - tail))) return;
    }
    // The browser did something that could be neither prevented nor taken over.
    const { scrollTop } = view.scroller;
    view.clear();
    editor.draw();
    view.scroller.scrollTop = scrollTop;
    editor.select(selection);
  }

  /**
   * Whether it was made.
   * @param {Match} match @param {string} typed
   */
  #type({ passage: index, from, to }, typed, state = this.#editor.state) {
    const passage = state.passages[index];
    const { length } = passage.text;
    const last = this.#run;
    const run = last?.result === passage && last.head <= to && from <= length - last.tail ? last : null;
    const base = run?.base ?? passage;
    const [head, tail] = [Math.min(from, run?.head ?? length), Math.min(length - to, run?.tail ?? length)];
    const text = passage.text.slice(head, from) + typed + passage.text.slice(to, length - tail);
    const match = { passage: index, from: head, to: base.text.length - tail };
    const edited = withText(withPassage(state, index, base), match, text);
    if (!this.#editor.edit(edited, undefined, run?.state === state)) return false;
    this.#run = { base, result: this.#editor.state.passages[index], state: this.#editor.state, head, tail };
    this.#onTyped(base, this.#run.result);
    return true;
  }

  /** Without the times and buttons, and with the speakers if it spans passages. @param {ClipboardEvent} event */
  #copy(event) {
    const { selection, state } = this.#editor;
    const { from, to } = selection;
    if (isCaret(selection)) return;
    const parts = state.passages.slice(from.passage, to.passage + 1).map(({ speaker, text }, at, all) => {
      return { speaker, text: text.slice(at ? 0 : from.offset, at === all.length - 1 ? to.offset : undefined) };
    });
    const spoken = parts.filter(({ text }) => text);
    const isQuote = event.type === "copy" && spoken.length > 1;
    const lines = spoken.map(({ speaker, text }) => (isQuote && speaker ? `${speaker}: ${text}` : text));
    event.clipboardData?.setData("text/plain", lines.join("\n\n"));
    event.preventDefault();
    if (event.type === "cut") this.replace("");
  }
}
