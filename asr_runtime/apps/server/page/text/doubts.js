// The words that are worth listening to, and what the user decides about each.

import { changed, withPassage, withText } from "./passages.js";
import { capitalised, endsSentence, withoutMarks } from "./scripts.js";
import { checked, textOf } from "./timing.js";

/** @typedef {Match & {word: Word}} Doubt */

/** In order. @param {State} state */
export const doubtsOf = ({ passages }) => doubtsIn(passages);

// Remembered, so that a keystroke looks through the words of one passage, and a frame through none.
const doubtfulWords = remembered((/** @type {Passage} */ { words, isTentative }) =>
  isTentative ? [] : words.filter(({ doubtful }) => doubtful),
);
const doubtsIn = remembered((/** @type {Passage[]} */ passages) => {
  return passages.flatMap((each, passage) =>
    doubtfulWords(each).map((word) => ({ passage, from: word.from, to: word.to, word })),
  );
});

/** @param {State} state @param {Doubt} doubt */
export function kept(state, { passage, from }) {
  const old = state.passages[passage];
  const words = old.words.map((word) => (word.from === from ? checked(word) : word));
  return withPassage(state, passage, changed(old, { words }));
}

/**
 * An alternative has no marks, so it takes those of the word, and its capital.
 * @param {State} state @param {Doubt} doubt
 */
export function accepted(state, doubt) {
  const { text } = state.passages[doubt.passage];
  const { opening, bare, closing } = withoutMarks(textOf(text, doubt));
  const before = text.slice(0, doubt.from).trimEnd();
  const isFirst = !before || endsSentence(before);
  /** @param {string} word */
  const opened = (word) => opening + (isFirst && bare !== bare.toLowerCase() ? capitalised(word) : word);
  const { passage, from, to, word } = doubt;
  if (word.alternative) return withText(kept(state, doubt), doubt, opened(word.alternative) + closing);

  // The other model heard nothing, so the word goes, and a neighbour inherits its marks.
  const [rest, isLast] = [text.slice(to).trimStart(), endsSentence(closing)];
  if (rest && (isFirst || (opening && !isLast))) {
    const without = withText(state, { passage, from, to: text.length - rest.length }, "");
    const [letter] = rest;
    return isLast ? without : withText(without, { passage, from, to: from + letter.length }, opened(letter));
  }
  const without = withText(state, { passage, from: before.length, to }, "");
  if (isFirst || !closing) return without;
  return withText(without, { passage, from: before.replace(/[,;:]$/, "").length, to: before.length }, closing);
}

/** @template {object} Key, Value @param {(key: Key) => Value} compute @returns {(key: Key) => Value} */
function remembered(compute) {
  const known = new WeakMap();
  return (key) => known.get(key) ?? known.set(key, compute(key)).get(key);
}
