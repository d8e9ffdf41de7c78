// Find and replace.

import { extent, isCaret } from "../text/passages.js";
import { matchesOf, nearest, withReplaced } from "../text/search.js";
import { say } from "./bar.js";
import { $, counted, enable, field, setText } from "./dom.js";
import { isComposing } from "./keys.js";
import { mark } from "./marks.js";

const [wanted, replacement] = [field("wanted"), field("replacement")];

export class Finder {
  /** @type {{passages: Passage[], matches: Match[]} | null} */ #found = null;
  ownsUndo = false; // Whether its fields have changed since the text did.
  #editor;

  /** @param {import("./editor.js").Editor} editor */
  constructor(editor) {
    this.#editor = editor;
    for (const input of [wanted, field("matches-case"), field("is-whole")]) {
      input.oninput = () => {
        this.#found = null;
        this.#visit(editor.selection.from, 1);
      };
    }
    $("finder").addEventListener("input", () => (this.ownsUndo = true));
    editor.onEdit(() => (this.ownsUndo = false));
    $("finder").onkeydown = (event) => {
      if (event.key !== "Enter" || isComposing(event) || !(event.target instanceof HTMLInputElement)) return;
      if (event.target === replacement) this.replace();
      else this.step(event.shiftKey ? -1 : 1);
    };
  }

  get isOpen() {
    return !$("finder").hidden;
  }

  get #matches() {
    const { state } = this.#editor;
    if (!this.isOpen) return [];
    if (this.#found?.passages !== state.passages) {
      const how = { matchesCase: field("matches-case").checked, isWhole: field("is-whole").checked };
      this.#found = { passages: state.passages, matches: matchesOf(state, wanted.value, how) };
    }
    return this.#found.matches;
  }

  /** Of the match that is selected, or -1. */
  get #index() {
    const { from, to } = this.#editor.selection;
    return this.#matches.findIndex(
      (match) => match.passage === from.passage && match.from === from.offset && match.to === to.offset,
    );
  }

  open() {
    const { selection, state, hasFocus } = this.#editor;
    const { from, to } = selection;
    if (hasFocus && !isCaret(selection) && from.passage === to.passage) {
      wanted.value = state.passages[from.passage].text.slice(from.offset, to.offset).trim();
    }
    [this.#found, this.ownsUndo] = [null, false];
    $("finder").hidden = false;
    wanted.focus();
    wanted.select();
  }

  close() {
    $("finder").hidden = true;
    this.#editor.focus();
  }

  draw() {
    const [matches, index] = [this.#matches, this.#index];
    const count = index < 0 ? counted(matches.length, "match", "matches") : `${index + 1} of ${matches.length}`;
    mark(this.#editor.view, "found", matches);
    setText($("matches"), wanted.value ? count : "");
    for (const id of ["replace", "replace-all"]) enable($(id), matches.length && this.#editor.canEdit);
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const { from, to } = this.#editor.selection;
    this.#visit(direction > 0 ? to : from, direction);
  }

  /** The selected match. Without one it only finds the next, so nothing changes unseen. */
  replace() {
    const match = this.#matches[this.#index];
    if (match) {
      const after = extent(
        match.passage,
        replacement.value ? match.from + replacement.value.length : Math.max(match.from - 1, 0),
      );
      this.#editor.edit(withReplaced(this.#editor.state, [match], replacement.value), after);
    }
    this.step(1);
  }

  replaceAll() {
    const matches = this.#matches;
    if (matches.length && this.#editor.edit(withReplaced(this.#editor.state, matches, replacement.value))) {
      say(`Replaced ${counted(matches.length, "match", "matches")}.`);
    }
  }

  /** @param {Place} place @param {1 | -1} direction */
  #visit(place, direction) {
    const match = this.#matches[nearest(this.#matches, place, direction)];
    if (match) this.#editor.select(extent(match.passage, match.from, match.to));
  }
}
