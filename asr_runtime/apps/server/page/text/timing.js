// Gives typed words their times. A word that an edit leaves alone keeps its own.
// transcript/edits/timing.py has the same rules.

import { commonItems } from "./difference.js";
import { endsSentence, findWords, letters, spelling, touches } from "./scripts.js";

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
    const placed = replaced.length ? inPlaceOf(replaced, added) : between(neighbours, added, text, room, words);
    for (const word of placed) timed.push(added.length > replaced.length ? guessed(word) : word);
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

/** Where the segment has no times of its own, there is nothing to improve. @param {Word} word */
const guessed = (word) => ({ ...word, isGuess: word.origin.isTimed });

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
 * @param {Word[]} old The passage's words.
 */
function between({ previous, next }, added, text, room, old) {
  if (!added.length) return [];
  const [left, right] = [previous?.end ?? room.start, next?.start ?? room.end];
  const isWhole = endsSentence(textOf(text, added[added.length - 1]));
  const follower = !previous || (endsSentence(text.slice(0, previous.to)) && !isWhole) ? next : undefined;
  const origin = (follower ?? previous)?.origin ?? { start: left, isTimed: true };
  const pace = paceOf(old.filter((word) => word.origin.start === origin.start));
  const seconds = Math.min(Math.max(right - left, 0), pace * lengthOf(added));
  const start = follower ? Math.max(left, Math.round(1000 * (right - seconds)) / 1000) : left;
  return sharing(
    added,
    { start: Math.min(start, follower?.start ?? start), end: follower ? right : left + seconds },
    origin,
  );
}

/** The seconds that a letter takes. @param {Word[]} words */
function paceOf(words) {
  const timed = words.filter(({ start, end }) => end > start);
  return timed.length ? (timed[timed.length - 1].end - timed[0].start) / lengthOf(timed) : LETTER_SECONDS;
}

/** @param {Stretch[]} stretches */
const lengthOf = (stretches) => stretches.reduce((sum, { from, to }) => sum + to - from, 0);
