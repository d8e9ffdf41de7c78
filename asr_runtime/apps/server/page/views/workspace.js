// Joins the parts of the editor to its buttons and keys.

import { extent, isCaret } from "../text/passages.js";
import { $, field, part } from "./dom.js";
import { copy, offerDownloads } from "./downloads.js";
import { Editor } from "./editor.js";
import { Finder } from "./finder.js";
import { drawHeading } from "./heading.js";
import { describeShortcuts, shortcutOf } from "./keys.js";
import { mark } from "./marks.js";
import { Player } from "./player.js";
import { Review } from "./review.js";
import { chooseSpeaker, editSpeakers } from "./speakers.js";
import { Typing } from "./typing.js";

const TYPING_PAUSE = 3000; // Milliseconds after a keystroke in which the text does not scroll by itself.
const CARET_KEYS = /^(Arrow|Page|Home|End)/;

export class Workspace {
  /** @param {() => void} onChange */
  constructor(onChange) {
    this.editor = new Editor(onChange);
    this.typing = new Typing(this.editor);
    this.player = new Player(this.editor, () => this.#isTyping, onChange);
    this.review = new Review(this.editor, this.player);
    this.finder = new Finder(this.editor);
    this.#connectCommands();
    this.#connectText();
    field("name").onchange = () => {
      const name = field("name").value.trim();
      if (name) this.editor.edit({ ...this.editor.state, name });
    };
  }

  get #isTyping() {
    return performance.now() - this.typing.lastAt < TYPING_PAUSE;
  }

  /** Never later than the change, or the next keystroke would be read against text that the page does not show. */
  drawText() {
    this.editor.draw(!!this.editor.transcript?.isBusy && !this.player.isPlaying && !this.#isTyping);
  }

  /** @param {boolean} isIdle Whether this tab runs no job. */
  draw(isIdle) {
    const { editor, player } = this;
    this.drawText();
    player.draw();
    this.review.draw();
    this.finder.draw();
    drawHeading(editor, { hasRecording: !!player.source.original, isIdle });
    // The browser shows a selection only while the text has the focus.
    const { from, to } = editor.selection;
    const isMarked = !editor.hasFocus && from.passage === to.passage;
    mark(editor.view, "current", isMarked ? [{ passage: from.passage, from: from.offset, to: to.offset }] : []);
  }

  #connectCommands() {
    const { editor, player, review, finder } = this;
    /**
     * By the id of each one's button.
     * @satisfies {Record<import("./keys.js").Shortcut, () => void> & Record<string, () => void>}
     */
    const commands = {
      play: () => player.toggle(),
      "play-here": () => player.playFrom(editor.selection.from),
      back: () => player.skip(-1),
      forward: () => player.skip(1),
      slower: () => player.changeSpeed(-1),
      faster: () => player.changeSpeed(1),
      next: () => review.step(1),
      previous: () => review.step(-1),
      accept: () => review.accept(),
      keep: () => review.keep(),
      "choose-speaker": () => void (editor.canEdit && editor.state.passages.length && chooseSpeaker(editor)),
      "edit-speakers": () => editSpeakers(editor, player),
      find: () => finder.open(),
      "find-next": () => finder.step(1),
      "find-previous": () => finder.step(-1),
      replace: () => finder.replace(),
      "replace-all": () => finder.replaceAll(),
      "close-finder": () => finder.close(),
      undo: () => editor.travel("undo"),
      redo: () => editor.travel("redo"),
      copy: () => copy(editor.state),
      download: () => offerDownloads(editor.state, player.source.original),
      help: () => part("keys", HTMLDialogElement).showModal(),
      finished: () => editor.transcript?.history.receive((state) => ({ ...state, unfinished: "" })),
    };
    for (const [id, command] of Object.entries(commands)) {
      document.getElementById(id)?.addEventListener("click", command);
    }
    describeShortcuts();
    document.addEventListener("keydown", (event) => {
      const shortcut = shortcutOf(event);
      const target = /** @type {Element} */ (event.target);
      const isFields =
        target.matches("input:not([type]), [type=password], textarea") && (shortcut === "undo" || shortcut === "redo");
      if (!shortcut || !editor.transcript || isFields || document.querySelector("dialog[open]")) return;
      event.preventDefault();
      commands[shortcut === "play" && $("finder").contains(target) ? "close-finder" : shortcut]();
    });
    for (const dialog of document.querySelectorAll("dialog")) {
      dialog.addEventListener("mousedown", ({ target }) => target === dialog && dialog.close()); // Its backdrop.
      dialog.querySelector(".dismiss")?.addEventListener("click", () => dialog.close());
    }
  }

  /** The audio follows the caret. While it plays, only a click moves it. */
  #connectText() {
    const { editor, player } = this;
    const { view } = editor;
    view.element.onclick = ({ target }) => {
      if (target instanceof HTMLButtonElement) {
        const start = extent(view.indexOf(target), 0);
        editor.select(start);
        if (target.matches(".time")) player.playFrom(start.from);
        else if (editor.canEdit) chooseSpeaker(editor);
      } else if (view.selection && (isCaret(view.selection) || !player.isPlaying)) player.goTo(view.selection.from);
    };
    view.element.onkeyup = ({ key }) => {
      if (CARET_KEYS.test(key) && !player.isPlaying) player.goTo(editor.selection.from);
    };
  }
}
