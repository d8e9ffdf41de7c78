// Joins the library, the jobs and the editor, and draws the page whenever one of them changes.

import { isTranscript, readTranscript, recordingOf, titleOf } from "./jobs/opening.js";
import { Queue } from "./jobs/queue.js";
import { isPassing, Problem, server, SILENT, sleep } from "./jobs/server.js";
import { dictationJob, fileJob, storedJob } from "./jobs/starting.js";
import { assertReadable, assertWithin } from "./jobs/upload.js";
import { Library } from "./saving/library.js";
import { hasText } from "./text/segments.js";
import { clearProblems, complain, report, say } from "./views/bar.js";
import { $, enable, field } from "./views/dom.js";
import { isFocusLost } from "./views/focus.js";
import { onChosen, onDropped } from "./views/intake.js";
import { drawList } from "./views/list.js";
import { about, choices, connect, isLocked, reach } from "./views/options.js";
import { Workspace } from "./views/workspace.js";

/** @import { Transcript } from "./saving/transcript.js" */

const RESUME_EVERY = 1000; // Milliseconds. By the first time, the other tabs have said what they are doing.
/** By the name of the browser's error. @type {Record<string, string>} */
const ADVICE = {
  QuotaExceededError: "Its storage is full, so download this or remove older transcripts.",
  VersionError: "Another tab has a newer version of this page, so download this and reload.",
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
  onFailure: ({ state }, what, error) => {
    const advice = ADVICE[/** @type {Error} */ (error)?.name] ?? "It will try again. If this stays, download it.";
    const lost = what === "text" ? "it" : "the recording";
    return complain(new Problem(`This browser could not save ${lost}. ${advice}`), state.name);
  },
  onGone: (transcript) =>
    transcript === editor.transcript && say(`${transcript.state.name} was removed in another tab.`),
});
const queue = new Queue(library, {
  reach,
  report,
  complain,
  onChange: redraw,
  onBegin: ({ transcript, isDictation }, isFirst) => {
    if (isDictation || (isFirst && editor.state === stateAtStart)) show(transcript);
    if (!isDictation) return;
    draw();
    editor.scrollToEnd();
    $("stop").focus();
  },
});

function draw() {
  cancelAnimationFrame(frame);
  frame = 0;
  if (editor.transcript?.isGone) show(null);
  workspace.draw(!queue.running);
  drawList(library.entries, editor.transcript?.id, queue.running?.transcript.id);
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

/** @param {import("./jobs/queue.js").Job | null} job */
function enqueue(job, mayShow = true) {
  if (!queue.running) stateAtStart = mayShow ? editor.state : undefined;
  if (job) queue.add(job);
}

/** @param {Transcript | null} [earlier] */
function startDictation(earlier) {
  player.pause();
  clearProblems();
  enqueue(dictationJob(library, choices(), earlier));
}

/** A transcript with text stays as it is, and a new one is made. */
async function transcribeAgain() {
  const { transcript, state } = editor;
  if (!queue.running) clearProblems();
  if (transcript && !hasText(state)) return enqueue(await storedJob(transcript, choices()));
  const file = new File([player.source.original ?? ""], state.source ?? `${titleOf(state)}.wav`);
  enqueue(fileJob(library, file, choices()));
}

/** Takes on the files that were left waiting by a reload, or by a tab that has closed. */
async function resume() {
  setTimeout(resume, RESUME_EVERY);
  for (const { id, details, isBusy } of library.entries.reverse()) {
    const transcript = details.request && !isBusy && (await library.open(id));
    if (!transcript) continue;
    await transcript.refresh(); // The list may be behind, and a needless claim would drop what another tab types.
    if (transcript.state.request) enqueue(await storedJob(transcript), !editor.transcript);
  }
}

/** Transcripts are opened, each with its recording, and the other files are transcribed. @param {File[]} files */
async function take(files) {
  const texts = files.filter(isTranscript);
  const recordings = files.filter((file) => !isTranscript(file));
  const [unclaimed, request] = [new Set(recordings), choices()];
  if (!queue.running) clearProblems();
  for (const file of texts) {
    try {
      const state = await readWhenPossible(file);
      const transcript = library.create(state);
      const recording = files.length === 2 ? recordings[0] : recordingOf(state, recordings);
      if (recording) attach(transcript, recording);
      if (recording) unclaimed.delete(recording);
      show(transcript);
    } catch (error) {
      complain(error, file.name);
    }
  }
  for (const file of unclaimed) {
    try {
      assertWithin(about?.most_bytes ?? Infinity, file);
      await assertReadable(file);
      enqueue(fileJob(library, file, request));
    } catch (error) {
      complain(error, file.name);
    }
  }
}

/** Its recording must not be transcribed anew only because the server is away. @param {File} file */
async function readWhenPossible(file) {
  for (;;) {
    try {
      return await readTranscript(file);
    } catch (error) {
      if (!isPassing(error)) throw error;
      const withdraw = complain(new Problem(`${error.message} Waiting for it…`), file.name);
      await sleep(RESUME_EVERY).then(withdraw);
    }
  }
}

/** A dictation cannot go on at the end of a file, so it is one no longer. @param {Transcript} transcript @param {File} file */
function attach(transcript, file) {
  transcript.recording.setFile(file);
  const other = { source: file.name, source_digest: null, isDictation: false };
  transcript.history.receive((state) => (state.source === file.name ? state : { ...state, ...other }));
}

async function remove() {
  const { transcript, state } = editor;
  if (!transcript || !confirm(`Remove ${state.name} and its recording from this browser for good?`)) return;
  const isRemoved =
    (await transcript.claim()) && (await library.remove(transcript, state).finally(() => transcript.release()));
  if (isRemoved || transcript.isGone) say(`Removed ${state.name}.`);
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
$("record").onclick = () => queue.running || startDictation();
$("dictate-more").onclick = () => queue.running || startDictation(editor.transcript);
$("again").onclick = transcribeAgain;
$("stop").onclick = () => queue.stop();
$("remove").onclick = () => remove().catch(complain);
$("host").textContent = location.host;
// What the user does in a field or a dialog changes no transcript, but may change what is shown.
for (const type of ["click", "input", "keydown", "focusin", "close"]) document.addEventListener(type, redraw, true);
addEventListener("hashchange", followAddress);
addEventListener("focus", () => connect().catch(() => {}));
addEventListener("beforeunload", (event) => (queue.running || library.isAtRisk) && event.preventDefault());

connect().catch((error) => isLocked(error) || complain(error));
await library.start();
await followAddress();
setTimeout(resume, RESUME_EVERY);
