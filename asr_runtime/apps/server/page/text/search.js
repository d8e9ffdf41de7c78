// Finds text, and replaces it.

import { leftOut } from "./accepting.js";
import { withText } from "./passages.js";
import { withoutMarks } from "./scripts.js";

// A letter of a script that parts its words with spaces.
const IN_WORD =
  "[[\\p{L}\\p{M}\\p{N}]--[\\p{scx=Han}\\p{scx=Hira}\\p{scx=Kana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmr}\\p{sc=Mymr}]]";

/**
 * @param {State} state @param {string} text @param {{matchesCase: boolean, isWhole: boolean}} how @returns {Match[]}
 */
export function matchesOf({ passages }, text, { matchesCase, isWhole }) {
  if (!text) return [];
  const literal = text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/['’]/g, "['’]");
  const pattern = new RegExp(isWhole ? `(?<!${IN_WORD})${literal}(?!${IN_WORD})` : literal, matchesCase ? "gv" : "giv");
  return passages.flatMap(({ text, isTentative }, passage) => {
    const found = isTentative ? [] : [...text.matchAll(pattern)];
    return found.map(({ 0: { length }, index }) => ({ passage, from: index, to: index + length }));
  });
}

/** @param {State} state @param {Match[]} matches @param {string} text */
export const withReplaced = (state, matches, text) =>
  matches.reduceRight((next, match) => (text ? withText(next, match, text) : without(next, match)), state);

/** Whole words leave no space or comma of their own behind. @param {State} state @param {Match} match */
function without(state, match) {
  const { text, words } = state.passages[match.passage];
  const own = words.filter((word) => word.from < match.to && match.from < word.to);
  const [from, to] = [own[0]?.from, own.at(-1)?.to ?? 0];
  const { opening, closing } = withoutMarks(text.slice(from, to));
  const isWhole = [from, from + opening.length].includes(match.from) && [to, to - closing.length].includes(match.to);
  return isWhole ? leftOut(state, { ...match, from, to }) : withText(state, match, "");
}

/**
 * The index of the first that begins at a place or after it, or of the last before it. It wraps around.
 * @param {Match[]} matches @param {Place} place @param {1 | -1} direction
 */
export function nearest(matches, { passage, offset }, direction) {
  const next = matches.findIndex((match) => (match.passage - passage || match.from - offset) >= 0);
  return (Math.max(next, 0) + (direction < 0 ? matches.length - 1 : 0)) % matches.length;
}
