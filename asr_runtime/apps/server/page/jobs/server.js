// Requests to the server, with the key. It notices a server that has stopped answering.

import { attempt } from "../saving/local.js";

const KEY = "asr-runtime/key";
// In milliseconds.
const ASK_AFTER = 1000;
const PATIENCE = 5000;
const RETRY_AFTER = 2000;
const LAST_WORDS_PATIENCE = 30_000;

/** A failure, in words for the user. */
export class Problem extends Error {
  /** @param {string} message A sentence. @param {string} [code] The server's. */
  constructor(message, code) {
    super(message);
    this.code = code;
  }
}

export const SILENT = "The server is not answering.";
export const UNREACHABLE = "unreachable"; // The code of a connection that failed or broke.
const PASSING = [UNREACHABLE, "rate_limit_exceeded", "stopping", "invalid_api_key", "model_not_found"];
/** The server's own wording is for programs. @type {Record<string, string>} */
const WORDING = {
  invalid_api_key: "The server needs its API key.",
  rate_limit_exceeded: "The server is busy.",
  model_not_found: "The server no longer has that model.",
};

let silence = new AbortController();
let waits = 0;
let isWatching = false;

export const server = {
  key: attempt(() => sessionStorage.getItem(KEY)) ?? "",
  onLocked() {},
  /** @param {boolean} isSilent */
  onSilence(isSilent) {},

  /** @param {string} key */
  unlock(key) {
    this.key = key;
    attempt(() => sessionStorage.setItem(KEY, key));
  },

  /** Aborted while the server is not answering. */
  get silence() {
    return silence.signal;
  },

  /**
   * A short request, which a silent server ends.
   * @param {string} path @param {BodyInit} [body]
   */
  ask(path, body) {
    return this.watching(async () => {
      const { signal } = silence;
      const response = await this.send(path, { signal, ...(body !== undefined && { method: "POST", body }) });
      return response.blob().catch((error) => Promise.reject(signal.aborted ? signal.reason : error));
    });
  },

  /** @param {string} path @param {RequestInit} request */
  async send(path, request) {
    // A header holds bytes, and a key may have any letters.
    const bytes = String.fromCharCode(...new TextEncoder().encode(this.key));
    const headers = this.key ? { Authorization: `Bearer ${bytes}` } : undefined;
    const response = await fetch(path, { ...request, headers, cache: "no-store" }).catch(async () => {
      request.signal?.throwIfAborted();
      throw await broken("The server cannot be reached.");
    });
    if (response.ok) return response;
    if (response.status === 401) this.onLocked();
    const { error } = await response.json().catch(() => ({})); // A proxy's errors are not ours.
    throw error?.message ? refusal(error) : new Problem(`The server could not answer (error ${response.status}).`);
  },

  /** @param {string} path @param {string[][]} query */
  socket(path, query) {
    const url = new URL(path, location.href.replace(/^http/, "ws"));
    url.search = String(new URLSearchParams([...query, ["api_key", this.key]]));
    return new WebSocket(url);
  },

  /**
   * Checks on the server for as long as the work lasts.
   * @template T @param {() => Promise<T>} work
   */
  async watching(work) {
    waits++;
    if (!isWatching) watch();
    try {
      return await work();
    } finally {
      if (!--waits) setSilent(false);
    }
  },
};

/** @param {{message: string, code?: string}} error As the server sends it. */
export const refusal = ({ message, code = "" }) => new Problem(WORDING[code] ?? sentence(message), code);

/** Whether the same request may work later. @param {unknown} error @returns {error is Problem} */
export const isPassing = (error) => error instanceof Problem && PASSING.includes(error.code ?? "");

/** After Stop, unless the server has fallen silent. */
export const waitForLastWords = () => Promise.race([sleep(LAST_WORDS_PATIENCE), aborted(server.silence)]);

/** Before another try. @param {AbortSignal} signal */
export const pause = (signal) => Promise.race([sleep(RETRY_AFTER), aborted(signal)]);

/** @param {string} text */
export const sentence = (text) => text.replace(/^./, (first) => first.toUpperCase()).replace(/(?<![.?!])$/, ".");

/**
 * Leaving the page breaks its connections too, and first. By the time that this resolves, such a page is gone.
 * @param {string} message
 */
export async function broken(message = "The connection to the server broke.") {
  await isAnswering();
  await sleep(ASK_AFTER);
  return new Problem(message, UNREACHABLE);
}

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {AbortSignal} signal @returns {Promise<void>} */
export const aborted = (signal) =>
  new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener("abort", () => resolve())));

async function watch() {
  isWatching = true;
  while ((await sleep(ASK_AFTER), waits)) {
    const answers = await isAnswering();
    setSilent(!answers && waits > 0);
  }
  isWatching = false;
}

/** A refused connection is an answer: the request itself reports that. */
async function isAnswering() {
  const signal = AbortSignal.timeout(PATIENCE);
  await fetch("health", { signal, cache: "no-store" }).catch(() => {});
  return !signal.aborted;
}

/** @param {boolean} isSilent */
function setSilent(isSilent) {
  if (isSilent === silence.signal.aborted) return;
  if (isSilent) silence.abort(new Problem(SILENT, UNREACHABLE));
  else silence = new AbortController();
  server.onSilence(isSilent);
}
