// Edits to passages. Splitting one is typing a line break, and joining two is deleting theirs.

import { retyped, shifted } from "./timing.js";

const BREATH = 0.3; // Seconds between two words, in which a speaker has not stopped.

export function newKey() {
  return [...crypto.getRandomValues(new Uint32Array(3))].map((number) => number.toString(36)).join("");
}

/** @param {Passage} passage @param {Partial<Passage>} changes @returns {Passage} */
export const changed = (passage, changes) => ({ ...passage, ...changes, key: newKey() });

/** @param {State} state @param {number} index @param {Passage} passage @returns {State} */
export const withPassage = (state, index, passage) => ({ ...state, passages: state.passages.with(index, passage) });

/** @param {number} passage @param {number} from @param {number} to @returns {Extent} */
export const extent = (passage, from, to = from) => ({ from: { passage, offset: from }, to: { passage, offset: to } });

/** @param {Extent} extent */
export const isCaret = ({ from, to }) => from.passage === to.passage && from.offset === to.offset;

/**
 * With one line of text in place of a stretch.
 * @param {State} state @param {Match} match @param {string} text
 */
export function withText(state, match, text) {
  const passage = state.passages[match.passage];
  const room = roomOf(state, match.passage, match.passage);
  return withPassage(state, match.passage, changed(passage, retyped(passage, match, text, room)));
}

/**
 * With any text in place of any extent, and the caret after it.
 * @param {State} state @param {Extent} extent @param {string} typed
 */
export function withLines(state, { from, to }, typed) {
  const [first, last] = [state.passages[from.passage], state.passages[to.passage]];
  const whole = joined(state.passages.slice(from.passage, to.passage + 1), "\n");
  const text = typed.replace(/\s+/g, (space) => (/[\n\r]/.test(space) ? "\n" : space.replaceAll("\t", " ")));
  const [head, tail] = [first.text.slice(0, from.offset), last.text.slice(to.offset)];
  const stretch = {
    from: (text.startsWith("\n") ? head.trimEnd() : head).length,
    to: whole.text.length - (text.endsWith("\n") ? tail.trimStart() : tail).length,
  };
  const parts = lines({ ...whole, ...retyped(whole, stretch, text, roomOf(state, from.passage, to.passage)) });
  // Where the last line has nothing left of the first passage, it is still the last speaker's.
  const final = parts.length - 1;
  if (tail && (final || !head)) parts[final].speaker = last.speaker;
  const passages = [...state.passages.slice(0, from.passage), ...parts, ...state.passages.slice(to.passage + 1)];
  const offset = parts[final].text.length - (whole.text.length - stretch.to);
  return { state: { ...state, passages }, selection: extent(from.passage + final, offset) };
}

/**
 * With the passages of an extent made one, and the place that the extent has in that.
 * @param {State} state @param {Extent} extent @returns {{state: State, match: Match}}
 */
export function withJoined(state, { from, to }) {
  const own = state.passages.slice(from.passage, to.passage + 1);
  if (own.length === 1) return { state, match: { passage: from.passage, from: from.offset, to: to.offset } };
  const [whole, last] = [joined(own, " "), own[own.length - 1]];
  const tail = last.text.length - to.offset;
  if (tail && !from.offset) whole.speaker = last.speaker; // Nothing will be left of the first.
  const passages = state.passages.toSpliced(from.passage, own.length, whole);
  return {
    state: { ...state, passages },
    match: { passage: from.passage, from: from.offset, to: whole.text.length - tail },
  };
}

/** @param {Passage[]} passages @param {string} gap */
export function joined(passages, gap) {
  let length = 0;
  const words = passages.flatMap((passage) => {
    const by = length;
    length += passage.text.length + gap.length;
    return passage.words.map((word) => shifted(word, by));
  });
  return changed(passages[0], { text: passages.map(({ text }) => text).join(gap), words });
}

/** A passage for each of its lines. @param {Passage} passage */
export function lines(passage) {
  let [begin, next] = [0, 0];
  return passage.text.split("\n").map((text) => {
    const words = [];
    while (passage.words[next]?.from < begin + text.length) words.push(shifted(passage.words[next++], -begin));
    begin += text.length + 1;
    return changed(passage, { text, words });
  });
}

/**
 * The word at a place, or the one before it.
 * @param {State} state @param {Place} place @returns {Word | undefined}
 */
export function wordAt({ passages }, { passage, offset }) {
  const words = passages[passage]?.words ?? [];
  return words.findLast((word) => word.from <= offset) ?? words[0];
}

/**
 * The word that is being said, or else the one that began last.
 * @param {State} state @param {number} time
 * @param {(number | undefined)[]} followed The passages that go first where people talk at once.
 * @returns {Match | null}
 */
export function wordAtTime({ passages }, time, followed = []) {
  const latest = passages.flatMap(({ words }, passage) => {
    const word = words[0]?.start <= time && words.findLast(({ start }) => start <= time);
    return word ? { passage, word } : [];
  });
  latest.sort((a, b) => b.word.start - a.word.start || b.passage - a.passage);
  const own = followed.flatMap((index) => latest.find(({ passage }) => passage === index) ?? []);
  const isUnbroken = (/** @type {(typeof own)[0]} */ { passage, word }) =>
    time < word.end + (word === passages[passage].words.at(-1) ? 0 : BREATH);
  const found = own.find(isUnbroken) ?? latest.find(({ word }) => time < word.end) ?? latest[0];
  return found ? { passage: found.passage, from: found.word.from, to: found.word.to } : null;
}

/** @param {State} state @param {number} first @param {number} last */
function roomOf({ passages, duration }, first, last) {
  const start = passages.findLast(({ words }, at) => at < first && words.length)?.words.at(-1)?.end ?? 0;
  return { start, end: passages.find(({ words }, at) => at > last && words.length)?.words[0].start ?? duration };
}
