// Makes each job, and claims its transcript at once.

import { emptyState, hasText } from "../text/segments.js";
import { dictate } from "./dictation.js";
import { transcribe } from "./upload.js";

/** @import { Library } from "../saving/library.js" */
/** @import { Transcript } from "../saving/transcript.js" */
/** @import { Job } from "./queue.js" */

let lastCreated = 0;

/**
 * The file is stored now, so that it outlasts a reload while it waits.
 * @param {Library} library @param {File} file @param {Choices} request @returns {Job}
 */
export function fileJob(library, file, request) {
  lastCreated = Math.max(Date.now(), lastCreated + 1); // It keeps their order.
  const transcript = library.create(emptyState({ name: file.name, source: file.name, created: lastCreated, request }));
  transcript.recording.setFile(file);
  return { transcript, isNew: true, isDictation: false, isClaimed: transcript.claim(), work: transcribe };
}

/**
 * For a transcript that has its recording and no text. Null if another tab has been quicker.
 * @param {Transcript} transcript @param {Choices} [request] Otherwise it must have one waiting.
 * @returns {Promise<Job | null>}
 */
export async function storedJob(transcript, request) {
  if (!(await transcript.claim())) return null;
  if (hasText(transcript.state) || !(request ?? transcript.state.request)) {
    transcript.history.receive((state) => ({ ...state, request: null }));
    return transcript.release().then(() => null);
  }
  transcript.history.receive((state) => ({ ...state, passages: [], request: request ?? state.request }));
  return { transcript, isNew: false, isDictation: false, isClaimed: Promise.resolve(true), work: transcribe };
}

/** @param {Library} library @param {Choices} asked @param {Transcript | null} [earlier] The one to go on with. @returns {Job} */
export function dictationJob(library, asked, earlier) {
  const transcript = earlier ?? library.create(emptyState({ name: "Dictation", isDictation: true }));
  const isClaimed = transcript.claim();
  return { transcript, isNew: !earlier, isDictation: true, isClaimed, work: (run) => dictate(run, asked) };
}
