// Joins the library, the jobs and the editor, and draws the page whenever one of them changes.

import { dictation } from "./jobs/dictation.js";
import { isTranscript, readTranscript, recordingOf } from "./jobs/opening.js";
import { Queue } from "./jobs/queue.js";
import { Problem, server, SILENT } from "./jobs/server.js";
import { upload } from "./jobs/upload.js";
import { Library } from "./saving/library.js";
import { clearProblems, complain, report, say } from "./views/bar.js";
import { $, enable, field } from "./views/dom.js";
import { isFocusLost } from "./views/focus.js";
import { onChosen, onDropped } from "./views/intake.js";
import { drawList } from "./views/list.js";
import { choices, connect, isLocked } from "./views/options.js";
import { Workspace } from "./views/workspace.js";

/** @import { Transcript } from "./saving/transcript.js" */

const NOT_KEPT = {
  text: "This browser could not save it. Download it, or remove older transcripts.",
  recording: "This browser could not save the recording, so it will be missing after a reload.",
};

let frame = 0;
/** @type {State | undefined} A new transcript does not take the place of one that the user has turned to meanwhile. */
let stateAtStart;
const redraw = () => void (frame ||= requestAnimationFrame(draw));
const workspace = new Workspace(redraw);
const { editor, player } = workspace;
const library = new Library({
  onChange: () => {
    workspace.drawText();
    redraw();
  },
  onFailure: ({ state }, what) => complain(new Problem(NOT_KEPT[what]), state.name),
  onGone: (transcript) =>
    transcript === editor.transcript && say(`${transcript.state.name} was removed in another tab.`),
});
const queue = new Queue(library, {
  choices,
  report,
  complain,
  onChange: redraw,
  onBegin: (transcript, isFirst) => isFirst && editor.state === stateAtStart && show(transcript),
});

function draw() {
  frame = 0;
  if (editor.transcript && !library.has(editor.transcript)) show(null);
  workspace.draw(!queue.running);
  drawList(library.entries, editor.transcript?.id, queue.waiting);
  $("stop").hidden = !queue.running;
  enable($("stop"), !queue.isStopping);
  enable($("record"), !queue.running);
  if (!isFocusLost()) return;
  if (editor.transcript) editor.focus();
  if (!editor.hasFocus) $(editor.transcript ? "sheet" : queue.running ? "stop" : "choose").focus();
}

/** The address names it, so that a reload and the Back button work. @param {Transcript | null} transcript */
function show(transcript) {
  const hash = transcript ? `#${transcript.id}` : "";
  if (hash !== location.hash) history[transcript ? "pushState" : "replaceState"](null, "", hash || location.pathname);
  editor.show(transcript);
}

async function followAddress() {
  const { hash } = location;
  const transcript = hash ? await library.open(hash.slice(1)) : null;
  if (hash === location.hash) show(transcript);
}

/** @param {import("./jobs/queue.js").Job[]} jobs */
function enqueue(jobs) {
  if (!queue.running) stateAtStart = editor.state;
  queue.add(jobs);
}

/** @param {import("./jobs/queue.js").Job} job */
function start(job) {
  if (job.isDictation) player.pause();
  if (!queue.running) clearProblems();
  enqueue([job]);
}

/** Transcripts are opened, each with its recording, and the other files are transcribed. @param {File[]} files */
async function take(files) {
  const texts = files.filter(isTranscript);
  const recordings = files.filter((file) => !isTranscript(file));
  const isPair = texts.length === 1 && recordings.length === 1;
  const unclaimed = new Set(isPair ? [] : recordings);
  if (!queue.running) clearProblems();
  for (const file of texts) {
    try {
      const state = await readTranscript(file);
      const transcript = library.create(state);
      const recording = isPair ? recordings[0] : recordingOf(state, recordings);
      if (recording) attach(transcript, recording);
      if (recording) unclaimed.delete(recording);
      show(transcript);
    } catch (error) {
      complain(error, file.name);
    }
  }
  enqueue([...unclaimed].map(upload));
}

/** @param {Transcript} transcript @param {File} file */
function attach(transcript, file) {
  transcript.recording.setFile(file);
  const other = { source: file.name, source_digest: null };
  transcript.history.receive((state) => (state.source === file.name ? state : { ...state, ...other }));
}

async function remove() {
  const { transcript, state } = editor;
  if (!transcript || !confirm(`Remove ${state.name} and its recording from this browser for good?`)) return;
  if (await library.remove(transcript, state)) say(`Removed ${state.name}.`);
  else complain(new Problem("Another tab has just changed it, so it was not removed."), state.name);
}

let withdrawSilence = () => {};
server.onSilence = (isSilent) => {
  withdrawSilence();
  const advice = `${SILENT} Wait for it, or press Stop to keep the text so far.`;
  if (isSilent && queue.running) withdrawSilence = complain(new Problem(advice));
};
onDropped(take);
onChosen("file", take);
onChosen("recording-file", ([file]) => editor.transcript && attach(editor.transcript, file));
$("choose").onclick = () => field("file").click();
$("add-recording").onclick = $("change-recording").onclick = () => field("recording-file").click();
$("record").onclick = () => start(dictation());
$("dictate-more").onclick = () => start(dictation(editor.transcript ?? undefined));
$("again").onclick = () =>
  start(upload(new File([player.source.original ?? ""], editor.state.source ?? `${editor.state.name}.wav`)));
$("stop").onclick = () => queue.stop();
$("remove").onclick = () => remove().catch(complain);
$("host").textContent = location.host;
// What the user does in a field or a dialog changes no transcript, but may change what is shown.
for (const type of ["click", "input", "keydown", "focusin", "close"]) document.addEventListener(type, redraw, true);
addEventListener("hashchange", followAddress);
addEventListener("focus", () => connect().catch(() => {}));
addEventListener("beforeunload", (event) => (queue.running || library.hasFailed) && event.preventDefault());

connect().catch((error) => isLocked(error) || complain(error));
await library.start();
await followAddress();
