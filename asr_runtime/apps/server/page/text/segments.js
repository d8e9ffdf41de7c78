// Between the server's segments and the editor's passages.

import { changed, joined, lines, newKey } from "./passages.js";
import { endsSentence, findWords, separator } from "./scripts.js";
import { sharing, shifted } from "./timing.js";

const FORMAT_VERSION = 4;
const DOUBTFUL_BELOW = 0.5; // For a transcript from before words had doubts of their own.
// As in transcript/writers/text.py, so that unedited text has the command's paragraphs.
const PARAGRAPH_PAUSE = 2; // Seconds.
const PARAGRAPH_LENGTHS = [500, 1200];

/** @param {Partial<Details>} details @returns {State} */
export function emptyState(details) {
  const heard = { duration: 0, language: null, language_probability: null, warnings: [], turns: [] };
  const own = { name: "", created: Date.now(), model: "", isDictation: false, unfinished: "", request: null };
  return {
    ...heard,
    ...own,
    source: null,
    source_digest: null,
    ...details,
    lastEdited: { passage: 0, offset: 0 },
    passages: [],
  };
}

/**
 * With what a transcript says of itself, and its segments at the end.
 * @param {State} state @param {JsonTranscript} transcript @returns {State}
 */
export function withTranscript(state, transcript) {
  const { segments, duration, language = null, language_probability = null, warnings = [], turns = [] } = transcript;
  const passages = appended(state.passages, segments);
  const { source_digest = null } = transcript;
  return { ...state, duration, language, language_probability, warnings, turns, source_digest, passages };
}

/** @param {Passage[]} earlier @param {JsonSegment[]} segments */
export function appended(earlier, segments) {
  const passages = [...earlier];
  for (const segment of segments.filter(({ text }) => text)) {
    const last = passages.at(-1);
    let passage = passageOf(segment);
    if (last && !last.text) passages.pop();
    else if (last && !beginsPassage(segment, last)) {
      passage = joined([last, passage], separator(last.text, passage.text));
      passages.pop();
    }
    // An empty last line stays, so that the next segment begins it.
    passages.push(...lines(passage).filter(({ text }, at, all) => text || at === all.length - 1));
  }
  return passages;
}

/** @param {JsonSegment} segment @returns {Passage} */
export function passageOf(segment) {
  const { start, language, confidence, doubtful, ends_utterance, model } = segment;
  const text = tidied(segment.text);
  const origin = { start, language, confidence, doubtful, ends_utterance, model, isTimed: true };
  const words =
    ownWords(segment, text, origin) ??
    sharing(findWords(text), segment, { ...origin, isTimed: false }).map((word) => ({ ...word, doubtful: !!doubtful }));
  return { key: newKey(), speaker: segment.speaker ?? null, text, words };
}

/**
 * With the tentative words as ordinary ones.
 * @param {State} state @returns {State}
 */
export function settled(state) {
  return { ...state, passages: state.passages.map((p) => (p.isTentative ? changed(p, { isTentative: false }) : p)) };
}

/** @param {State} state */
export const hasText = ({ passages }) => passages.some(({ text }) => text);

/** @param {State} state */
export function toJson(state) {
  const { passages, duration, language, language_probability, warnings, turns, unfinished } = state;
  const segments = passages.flatMap(segmentsOf);
  return JSON.stringify({
    version: FORMAT_VERSION,
    language: language ?? segments[0]?.language ?? null,
    language_probability,
    duration: segments.reduce((latest, { end }) => Math.max(latest, end), duration),
    warnings: unfinished ? [...warnings, "unfinished"] : warnings,
    turns,
    source: state.source,
    source_digest: state.source_digest,
    segments,
  });
}

/** @param {State} state */
export function toText({ passages }) {
  const spoken = passages.filter(({ words }) => words.length);
  return spoken.map(({ speaker, text }) => (speaker ? `${speaker}: ` : "") + tidied(text)).join("\n\n") + "\n";
}

/** @param {Passage} passage @returns {JsonSegment[]} */
function segmentsOf({ text, words, speaker }) {
  const firsts = words.flatMap((word, at) => (word.origin.start === words[at - 1]?.origin.start ? [] : [at]));
  return firsts.map((first, at) => {
    const own = words.slice(first, firsts[at + 1]);
    const { isTimed, ...origin } = own[0].origin;
    const written = own.map(({ from, to, origin, isGuess, ...word }, at) => {
      return { ...word, text: text.slice(own[at - 1]?.to ?? from, to).replace(/ +/g, " ") };
    });
    return {
      ...origin,
      start: own[0].start,
      end: Math.max(own[0].start, own[own.length - 1].end),
      text: written.map((word) => word.text).join(""),
      doubtful: (!!origin.doubtful || !isTimed) && own.some(isDoubtful),
      starts_paragraph: !first,
      speaker,
      words: isTimed ? written : [],
    };
  });
}

/**
 * Null unless its words spell its text.
 * @param {JsonSegment} segment @param {string} text @param {SegmentFacts} origin
 */
function ownWords({ words = [], doubtful: hasFault, model }, text, origin) {
  const isAllDoubtful = hasFault && !words.some(isDoubtful);
  /** @type {Word[]} */
  const found = [];
  let to = 0;
  for (const { text: spelt, start, end, probability = 1, doubtful, alternative } of words) {
    const bare = tidied(spelt).trim();
    const from = text.indexOf(bare, to);
    if (from < 0 || text.slice(to, from).trim()) return null;
    to = from + bare.length;
    const isUnsure = !!(doubtful || isAllDoubtful) || (!model && probability < DOUBTFUL_BELOW);
    const word = {
      from,
      to,
      start,
      end,
      probability,
      doubtful: isUnsure,
      alternative,
      origin,
    };
    if (bare.includes("\n")) found.push(...sharing(findWords(bare), word, origin).map((part) => shifted(part, from)));
    else if (bare) found.push(word);
  }
  return text.slice(to).trim() ? null : found;
}

/** @param {JsonSegment} segment @param {Passage} last */
function beginsPassage(segment, last) {
  if ((segment.speaker ?? null) !== last.speaker) return true;
  const paused = segment.start - (last.words.at(-1)?.end ?? 0);
  const isComplete = endsSentence(last.text);
  const isLong = last.text.length >= PARAGRAPH_LENGTHS[isComplete ? 0 : 1];
  return segment.starts_paragraph ?? (isLong || paused >= PARAGRAPH_PAUSE * (isComplete ? 1 : 2));
}

/** With single spaces and line breaks, and no space at either end. @param {string} text */
function tidied(text) {
  return text.replace(/[ \t\r\n]+/g, (space) => (space.includes("\n") ? "\n" : " ")).replace(/^ | $/g, "");
}

/** @param {Word | JsonWord} word */
const isDoubtful = ({ doubtful }) => doubtful;
