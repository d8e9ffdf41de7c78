// Shows segments as words that can be heard. Text only ever goes in as text, never as HTML.

const DOUBTFUL_BELOW = 0.5;
const PARAGRAPH_PAUSE = 2; // Seconds.
const PARAGRAPH_WORDS = 90;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}。！？]$/u;

export class TranscriptView {
  segments = [];
  #words = [];

  constructor(element, player) {
    Object.assign(this, { element, player });
    element.addEventListener("click", ({ target }) => this.#hear(target));
    element.addEventListener("keydown", (event) => this.#press(event));
    player.addEventListener("timeupdate", () => this.#markPlaying());
  }

  clear() {
    [this.segments, this.#words] = [[], []];
    this.element.replaceChildren();
  }

  add(segment) {
    if (!segment.text) return;
    const last = this.segments.at(-1);
    let paragraph = this.element.lastElementChild;
    const isFull = paragraph?.childElementCount > PARAGRAPH_WORDS;
    const isAnother = segment.speaker !== last?.speaker;
    if (!last || isFull || isAnother || segment.start - last.end >= PARAGRAPH_PAUSE) {
      paragraph = this.element.appendChild(document.createElement("p"));
      if (segment.speaker) paragraph.append(this.#heading(segment.speaker));
    } else if (!UNSPACED.test(last.text)) {
      paragraph.append(" ");
    }
    this.segments.push(segment);
    // Some graphs give no word times, and then the whole segment is one thing to click.
    const whole = { ...segment, probability: segment.confidence };
    for (const word of segment.words.length ? segment.words : [whole]) {
      const isDoubtful = segment.doubtful || word.probability < DOUBTFUL_BELOW;
      paragraph.append(word.text.match(/^\s*/)[0], this.#word(word, isDoubtful));
    }
  }

  rename(speaker, name) {
    for (const heading of this.element.querySelectorAll(".speaker")) {
      if (heading.dataset.speaker === speaker) heading.textContent = name;
    }
  }

  #heading(speaker) {
    const heading = document.createElement("bdi");
    heading.className = "speaker";
    heading.textContent = heading.dataset.speaker = speaker;
    return heading;
  }

  #word({ text, start, end, probability }, isDoubtful) {
    const word = Object.assign(document.createElement("span"), { start, end });
    word.textContent = text.trim();
    word.className = isDoubtful ? "word doubtful" : "word";
    word.setAttribute("role", "button");
    if (isDoubtful) word.title = `Unsure: ${Math.round(100 * probability)}%`;
    word.tabIndex = this.#words.length ? -1 : 0; // One stop for Tab; the arrows do the rest.
    this.#words.push(word);
    return word;
  }

  #focus(word) {
    this.element.querySelector('[tabindex="0"]').tabIndex = -1;
    word.tabIndex = 0;
    word.focus();
  }

  #hear(word) {
    if (!this.#words.includes(word)) return;
    this.#focus(word);
    if (this.player.hidden) return;
    this.player.currentTime = word.start;
    this.player.play().catch(() => {}); // The player reports its own errors.
  }

  #press(event) {
    const at = this.#words.indexOf(event.target);
    const forward = getComputedStyle(this.element).direction === "rtl" ? -1 : 1;
    const last = this.#words.length - 1;
    const moves = { ArrowRight: at + forward, ArrowLeft: at - forward, Home: 0, End: last };
    if (event.key === " " && !this.player.paused) this.player.pause();
    else if (event.key === "Enter" || event.key === " ") this.#hear(event.target);
    else if (this.#words[moves[event.key]]) this.#focus(this.#words[moves[event.key]]);
    else return;
    event.preventDefault();
  }

  #markPlaying() {
    const time = this.player.currentTime + 0.01; // A seek can land just before the word.
    this.element.querySelector(".playing")?.classList.remove("playing");
    this.#words.find((word) => word.start <= time && time < word.end)?.classList.add("playing");
  }
}
