// Joins the parts of the editor to its buttons and keys.

import { alignTyped } from "../jobs/aligning.js";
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
const ALIGN_AFTER = 2000; // Milliseconds after the last edit.
const CARET_KEYS = /^(Arrow|Page|Home|End)/;

export class Workspace {
  #alignTimer = 0;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.editor = new Editor(onChange);
    this.typing = new Typing(this.editor, (before, after) => this.review.noteTyping(before, after));
    this.player = new Player(this.editor, () => this.#isTyping, onChange);
    this.review = new Review(this.editor, this.player, onChange);
    this.finder = new Finder(this.editor);
    this.#connectCommands();
    this.#connectText();
    this.#connectName();
    this.editor.onEdit(() => {
      clearTimeout(this.#alignTimer);
      this.#alignTimer = setTimeout(() => document.hasFocus() && this.#align(), ALIGN_AFTER);
    });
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

  /** Gives the state once its typed words have been looked for. */
  async #align() {
    const { transcript, state } = this.editor;
    if (!transcript) return state;
    // Out of sight it changes nothing, as the user may be typing into the same passage in another tab.
    await alignTyped(transcript, () => !transcript.isBusy && !document.hidden);
    return transcript.state;
  }

  /** It is saved at each key, and undone as a whole. */
  #connectName() {
    const { editor } = this;
    /** @type {State | null} */
    let named = null;
    field("name").oninput = () => {
      const name = field("name").value.trim();
      if (name && editor.edit({ ...editor.state, name }, undefined, named === editor.state)) named = editor.state;
    };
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
      download: () => offerDownloads(editor.state, player.source.original, () => this.#align()),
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
      const isInFinder = $("finder").contains(target);
      const isField = isInFinder ? finder.ownsUndo : target.matches("input:not([type]), [type=password], textarea");
      const isFields = isField && target.matches("input, textarea") && (shortcut === "undo" || shortcut === "redo");
      if (!shortcut || !editor.transcript || isFields || document.querySelector("dialog[open]")) return;
      event.preventDefault();
      if (event.repeat && (shortcut === "accept" || shortcut === "keep")) return; // It would decide them unheard.
      commands[shortcut === "play" && isInFinder ? "close-finder" : shortcut]();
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
