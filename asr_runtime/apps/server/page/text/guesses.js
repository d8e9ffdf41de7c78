// Typed words whose times are guesses, and how they take those that the server finds in the recording.

import { changed } from "./passages.js";
import { endsSentence, separator } from "./scripts.js";
import { textOf } from "./timing.js";

const CONTEXT_WORDS = 6; // On each side. They hold the typed ones in place.
const MARGIN = 0.3; // Seconds.

/**
 * @typedef {{passage: Passage, word: Word}} Located
 * @typedef {{before: Located[], typed: Located[], after: Located[], text: string, start: number, end: number}} Guess
 */

/** The first run of such words, with the text and the part of the recording around it. @param {State} state */
export function firstGuess({ passages, duration }) {
  const all = passages.flatMap((passage) => passage.words.map((word) => ({ passage, word })));
  for (let first = 0, stop = 0; first < all.length; first = ++stop) {
    while (all[stop]?.word.isGuess) stop++;
    if (stop - first < 2 && !(stop > first && isSentence(all[first]))) continue; // Else it lies well by its neighbour.
    const [before, after] = [
      all.slice(Math.max(first - CONTEXT_WORDS, 0), first),
      all.slice(stop, stop + CONTEXT_WORDS),
    ];
    const typed = all.slice(first, stop);
    const around = [...before, ...typed, ...after];
    const text = around.map(spelt).reduce((whole, word) => whole + separator(whole, word) + word);
    const start = before.length ? Math.max(Math.min(...around.map(({ word }) => word.start)) - MARGIN, 0) : 0;
    const end = Math.max(...around.map(({ word }) => word.end), after.length ? 0 : duration) + MARGIN;
    return /** @type {Guess} */ ({ before, typed, after, text, start, end });
  }
  return null;
}

/**
 * The new version of each passage that changes. Unless most typed words were found, they stay where they are.
 * @param {Guess} guess @param {JsonWord[]} aligned The words of its text, or none.
 */
export function retimed({ before, typed, after }, aligned) {
  const found = matched([...before, ...typed, ...after], aligned);
  const isFound = 2 * typed.filter(({ word }) => found.get(word)?.isHeard).length > typed.length;
  /** @param {Word} word */
  const moved = (word) => {
    const { start, end } = (isFound && found.get(word)) || word;
    return { ...word, start, end, isGuess: false };
  };
  const words = new Map(typed.map(({ word }) => [word, moved(word)]));
  // The speaker's other words move only as far as they are in the way.
  let [{ start }, { end }] = [moved(typed[0].word), moved(typed[typed.length - 1].word)];
  for (const { word, passage } of isFound ? before.toReversed() : []) {
    if (passage.speaker !== typed[0].passage.speaker || word.end <= start) break;
    words.set(word, moved(word));
    ({ start } = moved(word));
  }
  for (const { word, passage } of isFound ? after : []) {
    if (passage.speaker !== typed[typed.length - 1].passage.speaker || word.start >= end) break;
    words.set(word, moved(word));
    ({ end } = moved(word));
  }
  const touched = [...before, ...typed, ...after].flatMap(({ word, passage }) => (words.has(word) ? passage : []));
  return new Map(
    touched.map((old) => [old, changed(old, { words: old.words.map((word) => words.get(word) ?? word) })]),
  );
}

/** By their letters, as the server may divide the text in another way. @param {Located[]} ours @param {JsonWord[]} aligned */
function matched(ours, aligned) {
  /** @param {string} text */
  const sizeOf = (text) => text.replace(/\s/g, "").length;
  const owners = aligned.flatMap((word) => Array(sizeOf(word.text)).fill(word));
  /** @type {Map<Word, {start: number, end: number, isHeard: boolean}>} */
  const found = new Map();
  let [done, reached] = [0, 0];
  for (const each of ours) {
    const [first, last] = [owners[done], owners[(done += sizeOf(spelt(each))) - 1]];
    if (!first || !last) break;
    found.set(each.word, {
      start: Math.max(first.start, reached),
      end: (reached = last.end),
      isHeard: !first.doubtful,
    });
  }
  return found;
}

/** @param {Located} located */
function isSentence({ passage: { text }, word }) {
  const before = text.slice(0, word.from).trim();
  return (!before || endsSentence(before)) && (endsSentence(textOf(text, word)) || !text.slice(word.to).trim());
}

/** @param {Located} located */
const spelt = ({ passage, word }) => textOf(passage.text, word);
