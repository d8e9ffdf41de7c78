// Finds the other places where a correction may fit, as with a name that was heard in three ways.

import { commonEnds, commonItems } from "./difference.js";
import { remembered } from "./remembered.js";
import { namesOf } from "./names.js";
import { isCapitalised, letters, spelling, withoutMarks } from "./scripts.js";
import { textOf } from "./timing.js";

const MOST_WORDS = 4; // A longer change is a rewording, and no term.
// The share of letters that two spellings have in common, with the same initial and with another.
const [LEAST_LIKENESS, LEAST_WITHOUT_INITIAL] = [0.65, 0.8];
const NAME_LETTERS = 3;
const COMMON_LETTERS = 4; // A word that is no longer is too common for one correction to say anything of the next.
const TERM_LETTERS = 7; // A word that is this long and misheard once is likely to be so again.
const POSSESSIVE = /['’]s$/;

/**
 * Null unless a few words have taken the place of a few others.
 * @param {Passage} before @param {Passage} after @returns {Correction | null}
 */
export function correctionOf(before, after) {
  const [old, now] = [before, after].map(({ text, words }) => words.map((word) => spelling(textOf(text, word))));
  const { head, tail } = commonEnds(old, now);
  const [gone, added] = [before, after].map(({ words }) => words.slice(head, words.length - tail));
  if (![gone, added].every(({ length }) => length && length <= MOST_WORDS)) return null;
  const [heard, text] = [bareOf(before, gone), bareOf(after, added)];
  return heard === text || !letters(text) ? null : { heard, text, start: added[0].start };
}

/**
 * Gives what finds them, as doubts whose alternative is the correction. None are left once that has been undone.
 * @param {State} state @param {Correction} correction @returns {(passages: Passage[]) => Doubt[]}
 */
export function placesFor(state, correction) {
  const isName = namesOf(state);
  const within = remembered((/** @type {Passage} */ passage) => placesIn(passage, correction, isName));
  /** @param {Passage} passage */
  const hasIt = ({ text, words }) =>
    words.some((word) => word.start === correction.start && text.includes(correction.text, word.from));
  return remembered((passages) =>
    (passages.some(hasIt) ? passages : []).flatMap((each, passage) =>
      within(each).map(({ from, to, ...rest }) => ({ passage, from, to, parts: [{ passage, from, to }], ...rest })),
    ),
  );
}

/**
 * A name may have been spelt in other ways. Any other word must be the same, and either doubtful or a long term.
 * @param {Passage} passage @param {Correction} correction @param {(word: string) => boolean} isName
 */
function placesIn(passage, { heard, text }, isName) {
  const words = passage.isTentative ? [] : passage.words;
  const [wrong, right] = [heard, text].map((each) => letters(each.replace(POSSESSIVE, "")));
  const isForName = wrong.length >= NAME_LETTERS && `${heard} ${text}`.split(" ").some(isName) && isCapitalised(text);
  const isTerm = wrong.length >= TERM_LETTERS && likeness(wrong, right) > 0;
  const areSuspect = words.map((word) => word.doubtful || isName(textOf(passage.text, word)));
  const found = [];
  for (let first = 0; first < words.length; first++) {
    for (let last = first; last < Math.min(first + MOST_WORDS, words.length); last++) {
      const run = words.slice(first, last + 1);
      const bare = bareOf(passage, run);
      const said = letters(bare.replace(POSSESSIVE, ""));
      if (said.length > 2 * Math.max(wrong.length, right.length) || /[.,?!]\s/.test(bare)) break;
      const isSuspect = areSuspect.slice(first, last + 1).every(Boolean);
      const isAgain = said === wrong && (isForName || isTerm || (isSuspect && wrong.length > COMMON_LETTERS));
      const others = [wrong, right].map((each) => (each === letters(run[0].alternative ?? "") ? said : each));
      const fit = isAgain ? 1 : isForName && isSuspect ? Math.max(...others.map((each) => likeness(said, each))) : 0;
      const isRight = spelling(bare.replace(POSSESSIVE, "")) === spelling(text.replace(POSSESSIVE, ""));
      const alternative = text.replace(POSSESSIVE, "") + (bare.match(POSSESSIVE) ?? "");
      if (isRight || fit) found.push({ run, alternative, fit: isRight ? Infinity : fit });
    }
  }
  // Of those that overlap, the best stands. One that is right already rules its neighbours out.
  const taken = new Set();
  const best = found
    .sort((a, b) => b.fit - a.fit)
    .filter(({ run }) => !run.some((word) => taken.has(word)) && run.every((word) => taken.add(word)));
  const places = best.flatMap(({ run, alternative, fit }) => {
    const [{ from, start }, { to, end }] = [run[0], run[run.length - 1]];
    return fit === Infinity ? [] : { from, to, start, end, alternative, identity: `${start} ${end}` };
  });
  return places.sort((a, b) => a.from - b.from);
}

/** Zero unless they may be two spellings of one word. @param {string} one @param {string} other */
function likeness(one, other) {
  const share = (2 * commonItems([...one], [...other]).length) / (one.length + other.length);
  return share >= (one[0] === other[0] ? LEAST_LIKENESS : LEAST_WITHOUT_INITIAL) ? share : 0;
}

/** @param {Passage} passage @param {Word[]} words */
const bareOf = ({ text }, words) => withoutMarks(text.slice(words[0].from, words[words.length - 1].to)).bare;
