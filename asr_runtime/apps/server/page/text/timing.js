// Gives typed words their times. A word that an edit leaves alone keeps its own.

import { commonItems } from "./difference.js";
import { endsSentence, findWords, letters, touches, withoutMarks } from "./scripts.js";

const LETTER_SECONDS = 0.075; // Ordinary speech has about 13 letters a second.

/** @typedef {{start: number, end: number}} Interval */

/**
 * The text and words of a passage, with one stretch typed anew.
 * @param {Passage} passage @param {Stretch} stretch @param {string} typed
 * @param {Interval} room The time between the passages around it.
 */
export function retyped({ text: old, words }, { from, to }, typed, room) {
  const text = old.slice(0, from) + typed + old.slice(to);
  const growth = text.length - old.length;
  /** @param {number} at */
  const isInWord = (at) => touches(text.slice(0, at), text.slice(at));
  const before = words.filter((word) => word.to < from || (word.to === from && !isInWord(from)));
  const after = words
    .filter((word) => word.from > to || (word.from === to && !isInWord(to + growth)))
    .map((word) => shifted(word, growth));
  const gone = words.slice(before.length, words.length - after.length);
  const begin = before.at(-1)?.to ?? 0;
  const found = findWords(text.slice(begin, after[0]?.from)).map((word) => shifted(word, begin));

  const pairs = commonItems(
    gone.map((word) => letters(textOf(old, word))),
    found.map((word) => letters(textOf(text, word))),
  );
  const timed = before;
  let [oldAt, newAt] = [0, 0];
  for (const [oldEnd, newEnd] of [...pairs, [gone.length, found.length]]) {
    const [replaced, added, same] = [gone.slice(oldAt, oldEnd), found.slice(newAt, newEnd), gone[oldEnd]];
    const neighbours = { previous: timed.at(-1), next: same ?? after[0] };
    for (const word of replaced.length ? inPlaceOf(replaced, added) : between(neighbours, added, text, room)) {
      timed.push(word);
    }
    if (same) {
      // A capital or a comma says nothing of whether the word was heard right.
      const isUntouched = spelling(textOf(old, same)) === spelling(textOf(text, found[newEnd]));
      timed.push({ ...(isUntouched ? same : checked(same)), ...found[newEnd] });
    }
    [oldAt, newAt] = [oldEnd + 1, newEnd + 1];
  }
  return { text, words: timed.concat(after) };
}

/**
 * Sure words, which divide the time by their lengths.
 * @param {Stretch[]} stretches @param {Interval} time @param {SegmentFacts} origin
 */
export function sharing(stretches, { start, end }, origin) {
  const each = Math.max(end - start, 0) / lengthOf(stretches);
  let done = 0;
  const now = () => (done ? Math.max(start, Math.round(1000 * (start + each * done)) / 1000) : start);
  return stretches.map(({ from, to }) => {
    const begins = now();
    done += to - from;
    return /** @type {Word} */ ({ from, to, start: begins, end: now(), probability: 1, doubtful: false, origin });
  });
}

/**
 * A word that the user has seen to.
 * @param {Word} word @returns {Word}
 */
export const checked = ({ alternative, ...word }) => ({ ...word, probability: 1, doubtful: false });

/** @template {Stretch} T @param {T} word @param {number} by @returns {T} */
export const shifted = (word, by) => ({ ...word, from: word.from + by, to: word.to + by });

/** @param {string} text @param {Stretch} stretch */
export const textOf = (text, { from, to }) => text.slice(from, to);

/** @param {Word[]} replaced @param {Stretch[]} added */
function inPlaceOf(replaced, added) {
  if (replaced.length === added.length) return replaced.map((word, at) => ({ ...checked(word), ...added[at] }));
  const [first, last] = [replaced[0], replaced[replaced.length - 1]];
  return sharing(added, { start: first.start, end: last.end }, first.origin).map((word) => {
    const { origin } = replaced.findLast(({ start }) => start <= word.start) ?? first;
    return { ...word, origin };
  });
}

/**
 * Words that the model missed lie in the pause, against the sentence that they belong to.
 * @param {{previous?: Word, next?: Word}} neighbours
 * @param {Stretch[]} added
 * @param {string} text
 * @param {Interval} room
 */
function between({ previous, next }, added, text, room) {
  const [left, right] = [previous?.end ?? room.start, next?.start ?? room.end];
  const seconds = Math.min(Math.max(right - left, 0), LETTER_SECONDS * lengthOf(added));
  if (next && (!previous || endsSentence(text.slice(0, previous.to)))) {
    return sharing(added, { start: Math.round(1000 * (right - seconds)) / 1000, end: right }, next.origin);
  }
  return sharing(added, { start: left, end: left + seconds }, previous?.origin ?? { start: left, isTimed: true });
}

/** @param {string} word */
const spelling = (word) => withoutMarks(word).bare.toLowerCase();

/** @param {Stretch[]} stretches */
const lengthOf = (stretches) => stretches.reduce((sum, { from, to }) => sum + to - from, 0);
