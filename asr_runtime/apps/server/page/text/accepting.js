// Puts another reading in the place of a phrase, with the capitals and marks that belong there.

import { commonRuns } from "./difference.js";
import { kept } from "./doubts.js";
import { lowered } from "./names.js";
import { withText } from "./passages.js";
import { capitalised, endsSentence, findWords, isCapitalised, separator, spelling, withoutMarks } from "./scripts.js";
import { textOf } from "./timing.js";

/**
 * The words that both readings have stay as they are.
 * @param {State} state @param {Doubt} doubt
 */
export function accepted(state, doubt) {
  const own = doubt.parts.flatMap(({ passage, from, to }) => {
    const text = state.passages[passage].text.slice(from, to);
    return findWords(text).map((word) => ({ passage, from: from + word.from, to: from + word.to }));
  });
  const texts = own.map((word) => textOf(state.passages[word.passage].text, word));
  const alternative = texts.reduce(withHyphensOf, doubt.alternative ?? "");
  const theirs = findWords(alternative);
  const shared = commonRuns(
    texts.map(spelling),
    theirs.map((word) => spelling(textOf(alternative, word))),
  );
  const edges = [[-1, -1], ...shared, [own.length, theirs.length]];
  let edited = kept(state, doubt);
  // From the end, so that the places before stay true.
  for (let at = edges.length - 1; at > 0; at--) {
    const [[before, theirsBefore], [after, theirsAfter]] = [edges[at - 1], edges[at]];
    const [gone, added] = [byPassage(own.slice(before + 1, after)), theirs.slice(theirsBefore + 1, theirsAfter)];
    const text = added.length ? alternative.slice(added[0].from, added[added.length - 1].to) : "";
    if (!text) edited = gone.reduceRight(leftOut, edited);
    else if (gone.length) edited = replaced(edited, gone, text);
    else if (own[before]) edited = addedAfter(edited, own[before], text);
    else edited = addedBefore(edited, own[after], text, textOf(alternative, theirs[theirsAfter]));
  }
  const passages = edited.passages.filter(({ text }, at) => text || !state.passages[at].text);
  return passages.length ? { ...edited, passages } : edited;
}

/**
 * Without some whole words. A neighbour inherits their marks or their capital.
 * @param {State} state @param {Match} match
 */
export function leftOut(state, match) {
  const { passage, from, to } = match;
  const { text } = state.passages[passage];
  const { closing, opening, isFirst, opened } = setting(state, match);
  const [before, rest, isLast] = [text.slice(0, from).trimEnd(), text.slice(to).trimStart(), endsSentence(closing)];
  if (rest && (isFirst || (opening && !isLast))) {
    const without = withText(state, { passage, from, to: text.length - rest.length }, "");
    const [letter] = rest;
    return isLast ? without : withText(without, { passage, from, to: from + letter.length }, opened(letter));
  }
  const without = withText(state, { passage, from: before.length, to }, "");
  if (isFirst || !closing) return without;
  return withText(without, { passage, from: before.replace(/[,;:、，]$/, "").length, to: before.length }, closing);
}

/** @param {State} state @param {Match[]} gone @param {string} text */
function replaced(state, [first, ...others], text) {
  const closing = withoutMarks(text).closing ? "" : setting(state, others.at(-1) ?? first).closing;
  return withText(others.reduceRight(leftOut, state), first, setting(state, first).opened(text) + closing);
}

/** The same speaker's next word. @param {State} state @param {Match} word @returns {Match | undefined} */
function following({ passages }, word) {
  const within = passages[word.passage].words.find(({ from }) => from >= word.to);
  if (within) return { passage: word.passage, from: within.from, to: within.to };
  const { speaker, words: [first] = [] } = passages[word.passage + 1] ?? {};
  return first && speaker === passages[word.passage].speaker ? { ...first, passage: word.passage + 1 } : undefined;
}

/** @param {State} state @param {Match} word @param {string} text */
function addedAfter(state, word, text) {
  const { bare, closing } = setting(state, word);
  const goesOn = endsSentence(closing) && !isCapitalised(text); // Then the sentence ends after it.
  const next = endsSentence(closing) && !goesOn && !endsSentence(text) && following(state, word);
  if (next) return addedBefore(state, next, text, textOf(state.passages[next.passage].text, next));
  const ending = goesOn && !withoutMarks(text).closing ? closing : "";
  const place = { ...word, from: word.to - (goesOn ? closing.length : 0) };
  return withText(state, place, separator(bare, text) + text + ending);
}

/** @param {State} state @param {Match} word @param {string} text @param {string} theirs Their copy of the word. */
function addedBefore(state, word, text, theirs) {
  const { bare, closing, isFirst, opened } = setting(state, word);
  const follower = isFirst && !endsSentence(text) ? lowered(state, withoutMarks(theirs).bare) : bare;
  return withText(state, word, opened(text) + separator(text, bare) + follower + closing);
}

/**
 * What stands around some words. `opened` gives another text their opening marks, and a sentence's capital.
 * @param {State} state @param {Match} match
 */
function setting({ passages }, match) {
  const { text } = passages[match.passage];
  const { opening, bare, closing } = withoutMarks(textOf(text, match));
  const before = text.slice(0, match.from).trimEnd();
  const isFirst = !before || endsSentence(before);
  /** @param {string} other */
  const opened = (other) =>
    (other.startsWith(opening) ? "" : opening) + (isFirst && isCapitalised(bare) ? capitalised(other) : other);
  return { opening, bare, closing, isFirst, opened };
}

/** So that "bye bye" is seen to be our "Bye-bye". @param {string} alternative @param {string} word */
function withHyphensOf(alternative, word) {
  const { bare } = withoutMarks(word);
  const at = bare.includes("-") ? alternative.toLowerCase().indexOf(spelling(word).replaceAll("-", " ")) : -1;
  return at < 0 ? alternative : alternative.slice(0, at) + bare + alternative.slice(at + bare.length);
}

/** A stretch for each passage that has some of them. @param {Match[]} words */
function byPassage(words) {
  const groups = Map.groupBy(words, ({ passage }) => passage).values();
  return [...groups].map((own) => ({ ...own[0], to: own[own.length - 1].to }));
}
