// Sends a file, and adds its text to a new transcript as it arrives.

import { newKey } from "../text/passages.js";
import { appended, emptyState, withTranscript } from "../text/segments.js";
import { aborted, broken, Problem, refusal, server, sleep } from "./server.js";

const LAST_WORDS_PATIENCE = 30_000; // Milliseconds, after Stop.

/** @param {File} file @returns {import("./queue.js").Job} */
export const upload = (file) => ({ name: file.name, isDictation: false, work: (run) => transcribe(file, run) });

/** @param {File} file @param {import("./queue.js").Run} run */
async function transcribe(file, { signal, choices, begin, report }) {
  const { model, fields, speakers, hotwords, mostBytes } = choices;
  if (file.size > mostBytes) throw new Problem(`It is over this server's limit of ${mostBytes / 1e6} MB.`);
  await assertReadable(file);
  const wait = speakers.diarize === "true" ? " The text appears once its speakers are known." : "";
  const status = `Transcribing ${file.name}…${wait}`;
  report(status, null);

  const [job, body, connection] = [newKey(), new FormData(), new AbortController()];
  for (const [name, value] of Object.entries({ ...fields, ...speakers, hotwords, job, file })) body.append(name, value);
  let hasBegun = false;
  aborted(signal).then(async () => {
    if (hasBegun) await askToStop(job);
    connection.abort(signal.reason);
  });
  const response = await server.send("page/transcribe", { method: "POST", body, signal: connection.signal });
  hasBegun = true;
  const { history, recording } = begin(emptyState({ name: file.name, source: file.name, model: model.name }));
  recording.setFile(file);

  let received = 0;
  for await (const event of events(response)) {
    if (event.type === "error") throw refusal(event.error);
    /** @type {JsonSegment[]} */
    const segments = event.segments.slice(event.type === "progress" ? 0 : received);
    received += segments.length;
    if (event.type === "progress") {
      history.receive((state) => ({
        ...state,
        duration: event.duration,
        passages: appended(state.passages, segments),
      }));
      report(status, event.expected && event.duration / event.expected);
    } else {
      history.receive((state) => withTranscript(state, { ...event, segments }));
      if (event.type === "stopped") throw signal.reason;
      return;
    }
  }
  throw signal.aborted ? signal.reason : await broken();
}

/** fetch would blame the network. @param {File} file */
export async function assertReadable(file) {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    throw new Problem("It cannot be read. If it is a folder, drop the files in it.");
  }
}

/** The server holds text back until it knows the speakers, so hanging up would lose that. @param {string} job */
function askToStop(job) {
  const lastWords = () => Promise.race([sleep(LAST_WORDS_PATIENCE), aborted(server.silence)]);
  return server.ask(`page/stop/${job}`, "").then(lastWords, () => {});
}

/** Until the connection ends, for whatever reason. @param {Response} response */
async function* events({ body }) {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part; (part = (await reader?.read().catch(() => null))?.value) !== undefined;) {
    const lines = part.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    yield* lines.map((line) => JSON.parse(line));
  }
}
