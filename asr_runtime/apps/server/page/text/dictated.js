// Adds live speech to the end of a transcript.

import { changed, withText } from "./passages.js";
import { appended, passageOf } from "./segments.js";

/** @typedef {{start: number, end: number, stable: string, tentative: string}} LiveWords */

/**
 * They are stored as doubtful words, since a dictation may end before the server settles them.
 * @param {State} state @param {LiveWords} live @returns {State}
 */
export function withTentative(state, { start, end, stable, tentative }) {
  const text = (stable + tentative).replace(/\s+/g, " ").trim();
  const passage = changed(passageOf({ start, end, text, confidence: 0, doubtful: true }), { isTentative: true });
  return { ...state, passages: [...settledOnly(state), ...(text ? [passage] : [])] };
}

/** @param {State} earlier @param {JsonSegment} segment @returns {State} */
export function withFinal(earlier, segment) {
  let state = { ...earlier, passages: settledOnly(earlier) };
  const passage = state.passages.length - 1;
  const text = state.passages[passage]?.text ?? "";
  // The model ends whatever it hears with a full stop, also where the sentence then goes on.
  const goesOn = /^\p{Ll}/u.test(segment.text) && /[^.]\.$/.test(text);
  if (goesOn) state = withText(state, { passage, from: text.length - 1, to: text.length }, "");
  return { ...state, passages: appended(state.passages, [goesOn ? { ...segment, starts_paragraph: false } : segment]) };
}

/** @param {State} state */
const settledOnly = ({ passages }) => passages.filter(({ isTentative }) => !isTentative);
