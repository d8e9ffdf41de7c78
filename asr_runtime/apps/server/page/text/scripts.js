// What differs between writing systems: spaces, words and sentence ends.

const UNSPACED = /[\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\u{20000}-\u{3ffff}]/u;
const SENTENCE_END = /[.?!…。？！؟।۔]["'”’»)\]」』）]*\s*$/u;
const LETTER = /[\p{L}\p{N}]/u;
const MARK = "[[\\p{P}\\s]--['’%#@]]"; // Those few are parts of words, as in 'cause and 5%.
const MARKED = new RegExp(`^(${MARK}*)([^${MARK}].*?)(${MARK}*)$`, "sv");

/**
 * What goes between two pieces of running text.
 * @param {string} before @param {string} after
 */
export function separator(before, after) {
  const [last, first] = [lastOf(before), firstOf(after)];
  return !last.trim() || !first.trim() || (UNSPACED.test(last) && UNSPACED.test(first)) ? "" : " ";
}

/**
 * Whether the end of one text and the start of the other are one word.
 * @param {string} before @param {string} after
 */
export function touches(before, after) {
  const [last, first] = [lastOf(before), firstOf(after)];
  if (!last.trim() || !first.trim()) return false;
  return !(UNSPACED.test(last + first) && LETTER.test(first));
}

/** Where its words lie. Punctuation stays with the word before it. @param {string} text */
export function findWords(text) {
  /** @type {Stretch[]} */
  const words = [];
  for (const { 0: letter, index } of text.matchAll(/\S/gu)) {
    const last = words.at(-1);
    const gap = text.slice(last?.to, index);
    const goesOn = gap ? !gap.includes("\n") && /[?!;:%»]/.test(letter) : touches(text.slice(0, index), letter);
    if (last && goesOn) last.to = index + letter.length;
    else words.push({ from: index, to: index + letter.length });
  }
  return words;
}

/** A word's opening marks, its letters and its closing marks. @param {string} word */
export function withoutMarks(word) {
  const [, opening = "", bare = word, closing = ""] = word.match(MARKED) ?? [];
  return { opening, bare, closing };
}

/** Without what depends on its place in a sentence. @param {string} word */
export const spelling = (word) => withoutMarks(word).bare.toLowerCase();

/** For comparing what was said. @param {string} text */
export const letters = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

/** @param {string} text */
export const endsSentence = (text) => SENTENCE_END.test(text.slice(-8));

/** @param {string} text */
export const isCapitalised = (text) => /^[^\p{L}\p{N}]*\p{Lu}/u.test(text);

/** @param {string} text */
export const capitalised = (text) => text.replace(/\p{L}/u, (first) => first.toUpperCase());

/** @param {string} text */
const firstOf = (text) => [...text.slice(0, 2)][0] ?? "";

/** @param {string} text */
const lastOf = (text) => [...text.slice(-2)].at(-1) ?? "";
