// Who says each passage.

import { changed } from "./passages.js";

/** In the order in which they first speak. @param {State} state */
export const speakersOf = ({ passages }) => [...new Set(passages.flatMap(({ speaker }) => speaker ?? []))];

/**
 * The server moves the turns with them, when it writes a download.
 * @param {State} state @param {number} first @param {number} last @param {string | null} speaker @returns {State}
 */
export function withSpeaker(state, first, last, speaker) {
  const passages = state.passages.map((each, at) => (first <= at && at <= last ? changed(each, { speaker }) : each));
  return { ...state, passages };
}

/**
 * Two that get the same name become one.
 * @param {State} state @param {string} old @param {string} speaker @returns {State}
 */
export function renamed(state, old, speaker) {
  const passages = state.passages.map((passage) => (passage.speaker === old ? changed(passage, { speaker }) : passage));
  return { ...state, passages, turns: state.turns.map((turn) => (turn.speaker === old ? { ...turn, speaker } : turn)) };
}
