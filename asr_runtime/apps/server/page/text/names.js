// Tells names from other words by how a transcript writes them, since a sentence's first capital says nothing.

import { isCapitalised, spelling } from "./scripts.js";

const LOWER_CASE = /(?<![\p{L}'’])\p{Ll}+/gu;
const WITHIN_A_SENTENCE = /(?<=[\p{L}\p{N},;] )\p{Lu}\p{L}+|(?<=\b[MD]rs?\. )\p{Lu}\p{L}+/gu;

/** Gives what says whether a word is one. @param {State} state */
export function namesOf(state) {
  const [plain, capitals] = [LOWER_CASE, WITHIN_A_SENTENCE].map((pattern) => wordsOf(state, pattern));
  /** @param {string} word */
  return (word) => isCapitalised(word) && capitals.has(stem(word)) && !plain.has(stem(word));
}

/** For a word that no longer opens its sentence. @param {State} state @param {string} word */
export const lowered = (state, word) =>
  wordsOf(state, LOWER_CASE).has(stem(word)) && !/^I\b/.test(word) ? word.toLowerCase() : word;

/** @param {State} state @param {RegExp} pattern */
const wordsOf = ({ passages }, pattern) =>
  new Set(passages.flatMap(({ text }) => text.match(pattern)?.map((word) => word.toLowerCase()) ?? []));

/** @param {string} word */
const stem = (word) => spelling(word).replace(/\P{L}.*/u, "");
