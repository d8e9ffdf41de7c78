// Work on the database that is tried again until the browser allows it.

const RETRY_AFTER = 5000; // Milliseconds.

export class Retrying {
  /** @type {(() => void) | null} Takes back the report of a failure. */ #withdraw = null;
  /** @type {Promise<void> | null} */ #running = null;
  #timer = 0;
  #work;
  #onFailure;
  #onEnd;

  /**
   * @param {() => Promise<void>} work It goes on until nothing is left to do.
   * @param {(error: unknown) => () => void} onFailure @param {() => void} onEnd
   */
  constructor(work, onFailure, onEnd) {
    this.#work = work;
    this.#onFailure = onFailure;
    this.#onEnd = onEnd;
  }

  get hasFailed() {
    return !!this.#withdraw;
  }

  /** Resolves once it is done, or the browser has refused. */
  run() {
    return (this.#running ??= Promise.resolve().then(() => this.#attempt()));
  }

  async #attempt() {
    clearTimeout(this.#timer);
    try {
      await this.#work();
      this.#withdraw?.();
      this.#withdraw = null;
    } catch (error) {
      this.#withdraw ??= this.#onFailure(error);
      this.#timer = setTimeout(() => this.run(), RETRY_AFTER);
    } finally {
      this.#running = null;
      this.#onEnd();
    }
  }
}
