// Shows segments as words that can be heard. Text only ever goes in as text, never as HTML.

import { isInView, reveal } from "./bar.js";

const DOUBTFUL_BELOW = 0.5; // For a transcript that was stored without doubts of its own.
const PARAGRAPH_PAUSE = 2; // Seconds.
const PARAGRAPH_WORDS = 90;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}。！？]$/u;
let wordCount = 0;

export class TranscriptView {
  audioStart = 0; // Audio is not stored, so a dictation that goes on after a reload lacks its start.
  #last = null;
  #words = [];
  #cursor = 0;
  #playing = -1;
  #frame = 0;

  constructor(element, player) {
    Object.assign(this, { element, player });
    element.addEventListener("click", ({ target }) => getSelection().isCollapsed && this.#hear(target));
    element.addEventListener("keydown", (event) => this.#press(event));
    player.addEventListener("play", () => this.#markPlaying());
    player.addEventListener("seeking", () => this.#markPlaying(true));
  }

  add(segment, name) {
    const last = this.#last;
    let paragraph = this.element.lastElementChild;
    const isFull = paragraph?.childElementCount > PARAGRAPH_WORDS;
    const isAnother = segment.speaker !== last?.speaker;
    if (!last || isFull || isAnother || segment.start - last.end >= PARAGRAPH_PAUSE) {
      paragraph = this.element.appendChild(document.createElement("p"));
      if (segment.speaker) paragraph.append(this.#heading(segment.speaker, name));
    } else if (!UNSPACED.test(last.text)) {
      paragraph.append(" ");
    }
    this.#last = segment;
    // Some graphs give no word times, and then the whole segment is one thing to click.
    const whole = { ...segment, probability: segment.confidence };
    for (const word of segment.words.length ? segment.words : [whole]) {
      const isDoubtful = segment.doubtful || (segment.model ? word.doubtful : word.probability < DOUBTFUL_BELOW);
      paragraph.append(word.text.match(/^\s*/)[0], this.#word(word, isDoubtful));
    }
  }

  rename(speaker, name) {
    for (const heading of this.element.querySelectorAll(".speaker")) {
      if (heading.dataset.speaker === speaker) heading.textContent = name;
    }
  }

  paragraphs() {
    return [...this.element.children].map((paragraph) => {
      const name = paragraph.querySelector(".speaker")?.textContent ?? "";
      return (name && `${name}: `) + paragraph.textContent.slice(name.length).trim().replace(/\s+/g, " ");
    });
  }

  #heading(speaker, name) {
    const heading = Object.assign(document.createElement("bdi"), { className: "speaker", textContent: name });
    heading.dataset.speaker = speaker;
    return heading;
  }

  // A word that could take the focus would swallow a drag from its edge, so the whole text has it.
  #word({ text, start, end, probability, alternative }, isDoubtful) {
    const word = Object.assign(document.createElement("span"), { start, end, id: `word-${wordCount++}` });
    word.textContent = text.trim();
    word.className = isDoubtful ? "word doubtful" : "word";
    word.setAttribute("role", "button");
    if (isDoubtful) word.title = alternative ? `Or: ${alternative}` : `Unsure: ${Math.round(100 * probability)}%`;
    if (this.#words.push(word) === 1) this.#point(word);
    return word;
  }

  #point(word) {
    this.#words[this.#cursor].classList.remove("cursor");
    this.#cursor = this.#words.indexOf(word);
    word.classList.add("cursor");
    this.element.setAttribute("aria-activedescendant", word.id);
  }

  #hear(word) {
    if (!this.#words.includes(word)) return;
    this.#point(word);
    if (this.player.hidden || word.start < this.audioStart) return;
    this.player.currentTime = word.start - this.audioStart;
    this.player.play().catch(() => {}); // The player reports its own errors.
  }

  #press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const [at, last] = [this.#cursor, this.#words.length - 1];
    const forward = getComputedStyle(this.element).direction === "rtl" ? -1 : 1;
    const next = this.#words[{ ArrowRight: at + forward, ArrowLeft: at - forward, Home: 0, End: last }[event.key]];
    if (event.key === " " && !this.player.paused) this.player.pause();
    else if (event.key === "Enter" || event.key === " ") this.#hear(this.#words[at]);
    else if (next) this.#point(next);
    else return;
    if (next) reveal(next);
    event.preventDefault();
  }

  // At every frame and one word at a time, since a short word can lie between two frames.
  #markPlaying(hasJumped = false) {
    const time = this.audioStart + this.player.currentTime + 0.01; // A seek can land just before.
    const due = this.#words.findLastIndex((word) => word.start <= time);
    const before = this.#words[this.#playing];
    this.#playing = hasJumped || document.hidden ? due : Math.min(due, this.#playing + 1);
    const word = this.#words[this.#playing];
    if (word !== before) {
      before?.classList.remove("playing");
      word?.classList.add("playing");
      if (word && (hasJumped || !before || isInView(before))) reveal(word);
    }
    cancelAnimationFrame(this.#frame);
    if (!this.player.paused || this.#playing < due) this.#frame = requestAnimationFrame(() => this.#markPlaying());
  }
}
