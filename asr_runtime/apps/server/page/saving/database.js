// The browser's database. A passage is a record of its own, so a keystroke writes only one.

import { attempt } from "./local.js";
import { patched } from "./patches.js";

const VERSION = 2; // Version 1 lay in localStorage, and migration.js moves it here.

/** @type {Promise<IDBDatabase> | undefined} */
let opened;
/** How often the browser has closed it, as it does when the site's data is cleared. */
export let closings = 0;

async function open() {
  const request = indexedDB.open("asr-runtime", VERSION);
  request.onupgradeneeded = () => {
    request.result.createObjectStore("heads", { keyPath: "id" });
    request.result.createObjectStore("passages");
    request.result.createObjectStore("recordings", { keyPath: ["id", "kind", "firstSample"] });
  };
  const database = await result(request);
  database.onversionchange = () => database.close(); // A newer page must not wait for this tab.
  database.onclose = () => closings++;
  return database;
}

/** @returns {Promise<Head[]>} */
export const readHeads = () => transact(["heads"], "readonly", (heads) => result(heads.getAll()));

/**
 * Null if it has been removed.
 * @param {string} id @param {Passage[]} known Those that need no reading.
 */
export function readState(id, known = []) {
  return transact(["heads", "passages"], "readonly", async (heads, store) => {
    /** @type {Head | undefined} */
    const head = await result(heads.get(id));
    if (!head) return null;
    /** @type {Passage[]} */
    const all = known.length ? known : await result(store.getAll(everyKeyOf(id)));
    const byKey = new Map(all.map((passage) => [passage.key, passage]));
    const passages = await Promise.all(head.order.map((key) => byKey.get(key) ?? result(store.get([id, key]))));
    return { revision: head.revision, state: /** @type {State} */ ({ ...head.details, passages }) };
  });
}

/** Gives the new revision, or null if the transcript has been removed. @param {Patch} patch */
export function write(patch) {
  return transact(["heads", "passages"], "readwrite", async (heads, passages) => {
    /** @type {Head | undefined} */
    const old = await result(heads.get(patch.id));
    if (old && patch.isNew) return old.revision;
    if (!old && !patch.isNew) return null;
    const head = patched(old, patch);
    for (const key of patch.removed) passages.delete([patch.id, key]);
    for (const { passage } of patch.added) passages.put(passage, [patch.id, passage.key]);
    heads.put(head);
    return head.revision;
  });
}

/**
 * False, with nothing removed, if it has changed since that revision.
 * @param {string} id @param {number} revision
 */
export function remove(id, revision) {
  return transact(["heads", "passages", "recordings"], "readwrite", async (heads, ...others) => {
    if ((await result(heads.get(id)))?.revision > revision) return false;
    heads.delete(id);
    for (const store of others) store.delete(everyKeyOf(id));
    return true;
  });
}

/** @param {string} id @returns {Promise<RecordingPart[]>} */
export const readRecording = (id) =>
  transact(["recordings"], "readonly", (store) => result(store.getAll(everyKeyOf(id))));

/** A file takes the place of all that was there. @param {RecordingPart} part */
export async function writeRecording(part) {
  await transact(["recordings"], "readwrite", (store) => {
    if (part.kind === "file") store.delete(everyKeyOf(part.id));
    return result(store.put(part));
  });
  // It may have been removed meanwhile. Asking in the same transaction would hold up every save.
  if (!(await transact(["heads"], "readonly", (heads) => result(heads.count(part.id))))) await remove(part.id, 0);
}

/**
 * Resolves once the transaction is committed.
 * @template T
 * @param {string[]} names @param {IDBTransactionMode} mode @param {(...stores: IDBObjectStore[]) => Promise<T>} work
 */
async function transact(names, mode, work) {
  const transaction = await begin(names, mode).catch(() => begin(names, mode));
  const committed = new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  const working = (async () => work(...names.map((name) => transaction.objectStore(name))))();
  working.catch(() => attempt(() => transaction.abort())); // The browser may have ended it already.
  const [outcome] = await Promise.all([working, committed]);
  return outcome;
}

/** A connection that has been closed, or never opened, is given up. @param {string[]} names @param {IDBTransactionMode} mode */
async function begin(names, mode) {
  const opening = (opened ??= open());
  try {
    return (await opening).transaction(names, mode);
  } catch (error) {
    if (opened === opening) opened = undefined;
    throw error;
  }
}

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
function result(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** An array sorts after every string and number. @param {string} id */
const everyKeyOf = (id) => IDBKeyRange.bound([id], [id, []]);
