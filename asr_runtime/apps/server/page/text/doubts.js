// The phrases that are worth listening to. They are those of `Transcript.doubts`.

import { changed, withPassage } from "./passages.js";
import { remembered } from "./remembered.js";
import { letters, separator } from "./scripts.js";
import { checked, textOf } from "./timing.js";

/** In order. @param {State} state */
export const doubtsOf = ({ passages }) => doubtsIn(passages);

/** @param {Doubt} doubt @returns {Extent} */
export function extentOf({ parts }) {
  const [first, last] = [parts[0], parts[parts.length - 1]];
  return { from: { passage: first.passage, offset: first.from }, to: { passage: last.passage, offset: last.to } };
}

/** @param {State} state @param {Doubt} doubt */
export const kept = (state, doubt) => withEachWord(state, doubt, checked);

/**
 * An alternative stands for a whole phrase, so it lapses when an edit changes a part of that.
 * @param {State} before @param {State} after
 */
export function withoutStaleAlternatives(before, after) {
  /** @param {Doubt} doubt */
  const isDispute = ({ alternative }) => alternative !== undefined;
  const known = new Set(doubtsOf(before).flatMap((doubt) => (isDispute(doubt) ? doubt.identity : [])));
  const stale = doubtsOf(after).filter((doubt) => isDispute(doubt) && !known.has(doubt.identity));
  return stale.reduce((state, doubt) => withEachWord(state, doubt, ({ alternative, ...word }) => word), after);
}

/** @param {State} state @param {Doubt} doubt @param {(word: Word) => Word} change */
function withEachWord(state, { parts }, change) {
  return parts.reduce((next, { passage, from, to }) => {
    const old = next.passages[passage];
    const words = old.words.map((word) => (word.from < to && from < word.to ? change(word) : word));
    return withPassage(next, passage, changed(old, { words }));
  }, state);
}

// Remembered, so that a keystroke looks through the words of one passage, and a frame through none.
const phrasesIn = remembered((/** @type {Passage} */ { text, words, isTentative }) => {
  /** @type {Word[][]} */
  const phrases = [];
  words.forEach((word, at) => {
    if (isTentative || !word.doubtful) return;
    if (goesOn(words[at - 1], word)) phrases[phrases.length - 1].push(word);
    else phrases.push([word]);
  });
  return phrases.map((own) => {
    const [first, last] = [own[0], own[own.length - 1]];
    const [stretch, alternative] = [{ from: first.from, to: last.to }, alternativeOf(own)];
    const spelling = letters(textOf(text, stretch));
    const identity = `${first.origin.start} ${alternative} ${spelling}`;
    return { ...stretch, start: first.start, end: last.end, alternative, spelling, identity };
  });
});

const doubtsIn = remembered((/** @type {Passage[]} */ passages) => {
  /** @type {Doubt[]} */
  const doubts = [];
  passages.forEach((each, passage) => {
    const [opener, before] = [each.words[0], passages[passage - 1]?.words.at(-1)];
    for (const { from, to, start, end, alternative, spelling, identity } of phrasesIn(each)) {
      const [part, last] = [{ passage, from, to }, doubts.at(-1)];
      if (last && from === opener.from && opener.alternative === "" && goesOn(before, opener)) {
        last.parts.push(part);
        last.alternative = alternativeOf([last, { alternative }]);
        last.identity += spelling;
        last.end = end;
      } else doubts.push({ ...part, parts: [part], start, end, alternative, identity });
    }
  });
  return doubts;
});

/** Only a dispute can run on into another segment. @param {Word | undefined} last @param {Word} word */
function goesOn(last, word) {
  const isAlike = last?.doubtful && (last.alternative === undefined) === (word.alternative === undefined);
  return isAlike && (last.origin.start === word.origin.start || word.alternative === "");
}

/** @param {{alternative?: string}[]} words */
function alternativeOf(words) {
  if (words[0].alternative === undefined) return undefined;
  return words.reduce((text, { alternative = "" }) => text + separator(text, alternative) + alternative, "");
}
