// Keeps each transcript in the browser, so that a reload or a crash does not lose it.

const PREFIX = "asr-runtime/1/"; // The number is the format's version.

export class Stored {
  #text = null;

  constructor(id = newId()) {
    this.id = id;
  }

  // The oldest first. A browser may forbid storage, and another script may have spoilt it.
  static all() {
    const ids = attempt(() => Object.keys(localStorage)) ?? [];
    return ids.filter((id) => id.startsWith(PREFIX)).sort().map((id) => new Stored(id));
  }

  read() {
    return attempt(() => JSON.parse((this.#text = localStorage.getItem(this.id))));
  }

  // Whether there was room. What another tab has written meanwhile is left as its own copy.
  write(record) {
    const text = JSON.stringify(record);
    return Boolean(attempt(() => {
      if (localStorage.getItem(this.id) !== this.#text) this.id = newId();
      localStorage.setItem(this.id, text);
      this.#text = text;
      if (record.isDictation) sessionStorage.setItem(PREFIX, this.id);
      return true;
    }));
  }

  remove() {
    attempt(() => localStorage.removeItem(this.id));
  }

  get isThisTabsDictation() {
    return attempt(() => sessionStorage.getItem(PREFIX)) === this.id;
  }
}

function newId() {
  return `${PREFIX}${Date.now()}-${crypto.getRandomValues(new Uint32Array(1))}`;
}

function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}
