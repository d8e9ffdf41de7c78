// The last patches of a tab that closed. A closing page cannot wait for the database.

import { newKey } from "../text/passages.js";
import * as database from "./database.js";
import { attempt, entries } from "./local.js";

export const PREFIX = "asr-runtime/2/journal/";
const OWN = PREFIX + newKey();

/** @param {Patch[]} patches */
export function keep(patches) {
  attempt(() => (patches.length ? localStorage.setItem(OWN, JSON.stringify(patches)) : localStorage.removeItem(OWN)));
}

/** Writing a patch twice changes nothing, so several tabs may do this at once. */
export async function replay() {
  for (const [key, patches] of entries(PREFIX)) {
    for (const patch of patches ?? []) await database.write(patch);
    localStorage.removeItem(key);
  }
}
