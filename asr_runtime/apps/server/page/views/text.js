// Shows passages as editable text. Each is one text node, so hours of it stay light.

import { commonEnds } from "../text/difference.js";
import { extent } from "../text/passages.js";
import { $, clock, make, setText } from "./dom.js";

const SPEAKER_COLOURS = 6; // As many as page.css has.
const MARGIN = 48; // Pixels that stay in view around the caret.

export class TextView {
  element = $("text");
  scroller = $("sheet");
  /** @type {Passage[]} */ passages = [];
  /** @type {HTMLElement[]} */ #sections = [];
  /** @type {Set<Element>} */ #nearby = new Set();
  /** @type {string[]} */ #speakers = [];
  #observer;

  /** @param {() => void} onScroll Other passages have come near the screen. */
  constructor(onScroll) {
    const note = /** @type {IntersectionObserverCallback} */ (entries) => {
      for (const { target, isIntersecting } of entries) this.#nearby[isIntersecting ? "add" : "delete"](target);
      onScroll();
    };
    this.#observer = new IntersectionObserver(note, { root: this.scroller, rootMargin: "100%" });
  }

  /** The indexes of the passages on or near the screen. */
  get nearby() {
    return [...this.#nearby].map((section) => this.indexOf(section)).filter((index) => index >= 0);
  }

  /** Touches only what has changed, so the caret and an input method's work stay. @param {Passage[]} passages */
  draw(passages) {
    const { head, tail } = commonEnds(this.passages, passages);
    const spare = this.#sections.slice(head, this.#sections.length - tail);
    const following = this.#sections[this.#sections.length - tail] ?? null;
    const sections = passages.slice(head, passages.length - tail).map((passage, at) => {
      const section = spare[at] ?? this.element.insertBefore(this.#section(), following);
      if (this.passages[head + at] !== passage || !spare[at]) this.#fill(section, passage);
      return section;
    });
    for (const section of spare.slice(sections.length)) {
      this.#observer.unobserve(section);
      this.#nearby.delete(section);
      section.remove();
    }
    this.#sections = this.#sections.slice(0, head).concat(sections, this.#sections.slice(head + spare.length));
    this.passages = passages;
  }

  clear() {
    this.draw([]);
    this.element.replaceChildren();
    this.#speakers = [];
  }

  /** Whether the browser's own editing has left the elements around a passage as they were. @param {number} index */
  isIntact(index) {
    const section = this.#sections[index];
    return (
      this.element.childNodes.length === this.#sections.length &&
      section?.isConnected &&
      section.childNodes.length === 2
    );
  }

  /** @param {number} index */
  textAt(index) {
    return this.#paragraph(index).textContent;
  }

  /** Of the passage that holds a node, or -1. @param {Node} node */
  indexOf(node) {
    const section = (node instanceof Element ? node : node.parentElement)?.closest("section");
    return section ? this.#sections.indexOf(section) : -1;
  }

  /** Null while it lies outside the text. @returns {Extent | null} */
  get selection() {
    const selection = getSelection();
    const range = selection?.rangeCount ? selection.getRangeAt(0) : null;
    if (!range || !this.passages.length || !this.element.contains(range.commonAncestorContainer)) return null;
    return {
      from: this.#place(range.startContainer, range.startOffset),
      to: this.#place(range.endContainer, range.endOffset),
    };
  }

  /** @param {Extent} extent */
  select({ from, to }) {
    getSelection()?.setBaseAndExtent(...this.#point(from), ...this.#point(to));
  }

  /** @param {Match} match */
  range({ passage, from, to }) {
    const range = new Range();
    range.setStart(...this.#point({ passage, offset: from }));
    range.setEnd(...this.#point({ passage, offset: to }));
    return range;
  }

  /** @param {Match} match */
  isInView(match) {
    const [{ top, bottom }, frame] = [this.#box(match), this.scroller.getBoundingClientRect()];
    return bottom > frame.top && top < frame.bottom;
  }

  /** Scrolls it to the upper part of the screen, unless it is well in view. @param {Match} match */
  reveal(match) {
    const [{ top, bottom }, frame] = [this.#box(match), this.scroller.getBoundingClientRect()];
    const margin = Math.min(MARGIN, frame.height / 6);
    if (top < frame.top + margin / 4 || bottom > frame.bottom - margin) {
      this.scroller.scrollTop += top - frame.top - frame.height / 3;
    }
  }

  /** The whole text, from its first letter to its last. @returns {Extent} */
  get everything() {
    const last = this.passages.length - 1;
    return { ...extent(0, 0), to: { passage: last, offset: this.passages[last].text.length } };
  }

  /** @param {Match} match */
  #box(match) {
    return this.range(match).getClientRects()[0] ?? this.#paragraph(match.passage).getBoundingClientRect();
  }

  #section() {
    const buttons = ["time", "speaker"].map((className) => make("button", { className, tabIndex: -1, dir: "auto" }));
    const section = make(
      "section",
      {},
      make("header", { contentEditable: "false" }, ...buttons),
      make("p", { dir: "auto" }),
    );
    this.#observer.observe(section);
    return section;
  }

  /** @param {HTMLElement} section @param {Passage} passage */
  #fill(section, { text, words, speaker, isTentative }) {
    const [time, name, paragraph] = section.querySelectorAll("button, p");
    if (speaker && !this.#speakers.includes(speaker)) this.#speakers.push(speaker);
    setText(time, words.length ? clock(words[0].start) : "");
    setText(name, speaker ?? "Add a speaker");
    const colour = speaker ? `speaker-${this.#speakers.indexOf(speaker) % SPEAKER_COLOURS}` : "nameless";
    section.className = isTentative ? `${colour} tentative` : colour;
    const node = paragraph.firstChild;
    if (!text) paragraph.replaceChildren(make("br"));
    else if (paragraph.textContent === text) return;
    else if (node instanceof Text && node === paragraph.lastChild) {
      const { head, tail } = commonEnds(node.data, text, text.startsWith(node.data) ? 0 : Infinity);
      node.replaceData(head, node.length - head - tail, text.slice(head, text.length - tail));
    } else paragraph.replaceChildren(text);
  }

  /** @param {number} index */
  #paragraph(index) {
    return /** @type {HTMLElement} */ (this.#sections[index].lastChild);
  }

  /** @param {Node} node @param {number} offset @returns {Place} */
  #place(node, offset) {
    const isPastEnd = node === this.element && offset >= this.#sections.length;
    const passage =
      node === this.element ? Math.min(offset, this.#sections.length - 1) : Math.max(this.indexOf(node), 0);
    const range = new Range();
    range.selectNodeContents(this.#paragraph(passage));
    if (!isPastEnd && range.comparePoint(node, offset) <= 0) range.setEnd(node, offset);
    return { passage, offset: String(range).length };
  }

  /**
   * The browser may have divided the text among several nodes.
   * @param {Place} place @returns {[Node, number]}
   */
  #point({ passage, offset }) {
    const paragraph = this.#paragraph(passage);
    const nodes = document.createNodeIterator(paragraph, NodeFilter.SHOW_TEXT);
    for (let node; (node = nodes.nextNode()) instanceof Text; offset -= node.length) {
      if (offset <= node.length) return [node, offset];
    }
    return [paragraph, 0];
  }
}
