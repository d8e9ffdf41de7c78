// Reads the transcripts of storage version 1, each of which was one JSON text in localStorage.

import { emptyState, withTranscript } from "../text/segments.js";
import { attempt, entries } from "./local.js";

const PREFIX = "asr-runtime/1/";

/**
 * @typedef {object} OldRecord
 * @property {string} name
 * @property {boolean} isDictation
 * @property {string} unfinished
 * @property {string} [model]
 * @property {Record<string, string>} names Of the speakers, by label.
 * @property {JsonTranscript} transcript
 */

/** What cannot be read is left where it is. */
export function oldTranscripts() {
  return entries(PREFIX).flatMap(([key, record]) => {
    const id = key.slice(PREFIX.length); // It begins with the time at which it was made.
    const state = attempt(() => migrated(record, parseInt(id) || Date.now()));
    return state ? { id, state, forget: () => localStorage.removeItem(key) } : [];
  });
}

/** @param {OldRecord} record @param {number} created */
function migrated({ name, isDictation, unfinished, model = "", names, transcript }, created) {
  /** @template {JsonSegment | Turn} T @param {T} part */
  const named = (part) => ({ ...part, speaker: (part.speaker && names[part.speaker]) || part.speaker });
  const empty = emptyState({ name, created, isDictation, unfinished, model, source: isDictation ? null : name });
  return withTranscript(empty, {
    ...transcript,
    segments: transcript.segments.map(named),
    turns: transcript.turns?.map(named),
  });
}
