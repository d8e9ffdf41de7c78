// What stands above and below a transcript's text: its name, what was heard, and how it ended.

import { sentence } from "../jobs/server.js";
import { speakersOf } from "../text/speakers.js";
import { $, counted, enable, field, make, setText } from "./dom.js";

const languageNames = new Intl.DisplayNames("en", { type: "language" });
/** @type {string[] | null} */
let shownWarnings = null;

/** @param {import("./editor.js").Editor} editor @param {{hasRecording: boolean, isIdle: boolean}} page */
export function drawHeading({ transcript, state, canEdit }, { hasRecording, isIdle }) {
  setText($("title"), transcript ? `${state.name} · asr-runtime` : "asr-runtime");
  $("saved").hidden = !transcript || transcript.isWorking;
  if (!transcript) return;
  const { isBusy, isWorking, isSaved, hasFailed, history, recording } = transcript;
  const name = field("name");
  if (document.activeElement !== name && name.value !== state.name) name.value = state.name;
  name.toggleAttribute("readonly", !canEdit);
  const wait = state.request ? "Waiting for its text" : "";
  setText($("details"), [wait, languagesOf(state), state.model].filter(Boolean).join(" · "));
  setText($("saved"), hasFailed || recording.hasFailed ? "Not saved" : "Saved");
  $("saved").ariaBusy = String(!(isSaved && recording.isSaved) && !hasFailed && !recording.hasFailed);
  $("elsewhere").hidden = !isBusy || isWorking;
  $("ending").hidden = isBusy || !!state.request || !state.unfinished;
  setText($("reason"), `Unfinished. ${sentence(state.unfinished)}`);
  $("dictate-more").hidden = !state.isDictation;
  $("again").hidden = !hasRecording;
  $("change-recording").hidden = !hasRecording || state.isDictation;
  $("edit-speakers").hidden = !speakersOf(state).length;
  for (const id of ["choose-speaker", "edit-speakers"]) enable($(id), canEdit && state.passages.length);
  enable($("undo"), canEdit && history.canUndo);
  enable($("redo"), canEdit && history.canRedo);
  enable($("dictate-more"), isIdle && !isBusy);
  for (const id of ["remove", "again", "change-recording"]) enable($(id), !isBusy);
  if (shownWarnings !== state.warnings) drawWarnings((shownWarnings = state.warnings));
}

/** @param {string[]} warnings */
function drawWarnings(warnings) {
  $("warnings").hidden = !warnings.length;
  const items = warnings.map((warning) => make("li", {}, sentence(warning)));
  $("warnings").replaceChildren(make("summary", {}, counted(warnings.length, "warning")), make("ul", {}, ...items));
}

/** @param {State} state */
function languagesOf({ passages }) {
  const codes = new Set(passages.flatMap(({ words }) => words[0]?.origin.language ?? []));
  // A file may hold anything there, and Intl throws at what is no language tag.
  return [...codes].map((code) => (/^[a-z]{2,3}$/.test(code) ? languageNames.of(code) : code)).join(", ");
}
