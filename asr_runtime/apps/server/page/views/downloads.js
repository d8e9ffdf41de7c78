// Gives the transcript to the user, in any format that the server writes.

import { titleOf } from "../jobs/opening.js";
import { Problem, server } from "../jobs/server.js";
import { toJson, toText } from "../text/segments.js";
import { speakersOf } from "../text/speakers.js";
import { complain, say } from "./bar.js";
import { $, make, part } from "./dom.js";
import { about } from "./options.js";

/** These can do without the server. @type {Record<string, (state: State) => string>} */
const OWN_WRITERS = { txt: toText, json: toJson };
/** In the order in which they are offered. Any other format follows them. @type {Record<string, string>} */
const PURPOSES = {
  docx: "Word document",
  txt: "Plain text",
  md: "Markdown, with times",
  html: "Web page; keep it beside the recording",
  srt: "Subtitles",
  vtt: "Subtitles for the web",
  ttml: "Subtitles for broadcasters",
  csv: "Table for Excel",
  tsv: "Table with tabs",
  json: "Everything; this page opens it again",
  jsonl: "A segment on each line",
  rttm: "Who spoke when",
};
const dialog = part("downloads", HTMLDialogElement);

/** @param {State} state @param {Blob | undefined} recording @param {() => Promise<State>} latest With all its times. */
export function offerDownloads(state, recording, latest) {
  const known = Object.keys(PURPOSES);
  const served = about?.formats ?? known;
  const formats = [...new Set([...known, ...served])].filter((format) => served.includes(format));
  const buttons = formats
    .filter((format) => format !== "rttm" || speakersOf(state).length)
    .map((format) => choice(format, PURPOSES[format] ?? "", async () => download(await latest(), format)));
  if (recording) buttons.push(choice("Recording", sourceOf(state), async () => save(recording, sourceOf(state))));
  $("formats").replaceChildren(...buttons);
  dialog.showModal();
}

/** navigator.clipboard exists only on localhost and HTTPS. @param {State} state */
export function copy(state) {
  /** @param {ClipboardEvent} event */
  const fill = (event) => {
    event.clipboardData?.setData("text/plain", toText(state));
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener("copy", fill, true);
  if (document.execCommand("copy")) say("Copied.");
  else complain(new Problem("The browser would not copy it. Select the text and press Ctrl+C."));
  document.removeEventListener("copy", fill, true);
}

/** @param {string} name @param {string} purpose @param {() => Promise<void>} action */
function choice(name, purpose, action) {
  const onclick = () => {
    dialog.close();
    action().catch(complain);
  };
  return make(
    "button",
    { onclick, ariaLabel: name, title: purpose },
    make("strong", {}, name),
    make("small", {}, purpose),
  );
}

/** @param {State} state @param {string} format */
async function download(state, format) {
  const name = `${titleOf(state)}${state.unfinished ? ".partial" : ""}.${format}`;
  const [whole, query] = [{ ...state, source: sourceOf(state) }, new URLSearchParams({ title: titleOf(state) })];
  say(`Writing ${name}…`);
  try {
    save(await server.ask(`page/render/${format}?${query}`, toJson(whole)), name);
  } catch (error) {
    say("");
    if (!(error instanceof Problem)) throw error;
    if (!OWN_WRITERS[format]) throw new Problem(`${name}: ${error.message} Copy, txt and json work without it.`);
    save(new Blob([OWN_WRITERS[format](whole)]), name);
  }
}

/** The name of its recording. @param {State} state */
const sourceOf = (state) => state.source ?? `${titleOf(state)}.wav`;

/** @param {Blob} content @param {string} name */
function save(content, name) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  say(`Downloaded ${name}.`);
}
