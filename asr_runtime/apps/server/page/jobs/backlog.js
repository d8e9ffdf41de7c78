// The part of a dictation that has no final text yet. After a break, the server hears it again.

const LONGEST_SECONDS = 600; // At 48 kHz, that is 58 MB.

export class Backlog {
  /** @type {((block: Int16Array<ArrayBuffer>) => void) | null} */ #listener = null;
  /** @type {Int16Array<ArrayBuffer>[]} */ #blocks = [];
  #first = 0; // The samples before the first block, and up to the end of the last.
  #last = 0;
  #heard = 0; // Those that the server is taken to have heard.
  hasOverflowed = false;

  /** @param {number} rate */
  constructor(rate) {
    this.rate = rate;
  }

  /** In seconds from the start of the dictation. */
  get start() {
    return this.#first / this.rate;
  }

  /** @param {Int16Array<ArrayBuffer>} block @param {boolean} isAnswering Whether the server is. */
  add(block, isAnswering) {
    this.#blocks.push(block);
    this.#last += block.length;
    this.#listener?.(block);
    if (this.#listener && isAnswering) this.#heard = this.#last;
    this.dropUntil(this.#last / this.rate - LONGEST_SECONDS);
    this.hasOverflowed ||= this.#first > this.#heard;
  }

  /** All that it has, and then each new block. @param {((block: Int16Array<ArrayBuffer>) => void) | null} listener */
  sendTo(listener) {
    this.#listener = listener;
    if (listener) this.#blocks.forEach((block) => listener(block));
    if (listener) this.#heard = this.#last;
  }

  /** @param {number} seconds */
  dropUntil(seconds) {
    while (this.#blocks.length && this.#first + this.#blocks[0].length <= seconds * this.rate) {
      this.#first += this.#blocks.shift()?.length ?? 0;
    }
  }
}
