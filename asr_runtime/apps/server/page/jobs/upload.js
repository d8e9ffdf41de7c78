// Sends a transcript's recording, and adds its text as it arrives.

import { newKey } from "../text/passages.js";
import { appended, withTranscript } from "../text/segments.js";
import {
  aborted,
  broken,
  isPassing,
  pause,
  Problem,
  refusal,
  server,
  UNREACHABLE,
  waitForLastWords,
} from "./server.js";

/** @import { Run } from "./queue.js" */

const MOST_BREAKS = 3; // It may be this very file that a proxy cuts off, or that ends the server.

/** Until it has given text, it begins again whenever the server is back. @param {Run} run */
export async function transcribe(run) {
  for (let breaks = 0; ;) {
    try {
      return await receive(run, await send(run));
    } catch (error) {
      const isWaiting = !!run.transcript.state.request && !run.signal.aborted;
      if (!isWaiting || !isPassing(error) || (error.code === UNREACHABLE && ++breaks === MOST_BREAKS)) throw error;
      run.report(`${error.message} Waiting for it…`, null);
      await pause(run.signal);
    }
  }
}

/** @param {Run} run @param {Awaited<ReturnType<typeof send>>} sent */
async function receive({ transcript, signal, begin, report }, { response, status, model }) {
  const { history } = transcript;
  history.receive((state) => ({ ...state, model }));
  begin();
  let received = 0;
  for await (const event of events(response)) {
    if (event.type === "error") throw refusal(event.error);
    /** @type {JsonSegment[]} */
    const segments = event.segments.slice(event.type === "progress" ? 0 : received);
    received += segments.length;
    const duration = Math.max(event.duration, transcript.state.duration); // A dictation knows its own.
    const request = received ? null : transcript.state.request; // Without text, it can begin again after a reload.
    if (event.type === "progress") {
      history.receive((state) => ({ ...state, duration, request, passages: appended(state.passages, segments) }));
      report(status, event.expected && event.duration / event.expected);
    } else {
      history.receive((state) => withTranscript({ ...state, request: null }, { ...event, duration, segments }));
      if (event.type === "stopped") throw signal.reason;
      return;
    }
  }
  throw signal.aborted ? signal.reason : await broken();
}

/** @param {Run} run */
async function send({ transcript: { state, recording }, signal, reach, report }) {
  const { original: file } = await recording.load();
  if (!file) throw new Problem("The page was closed before its recording had been stored.");
  const { fields, model, mostBytes } = await reach(state.request ?? {}, (status) => report(status, null));
  assertWithin(mostBytes, file);
  const wait = fields.diarize === "true" ? " The text appears once its speakers are known." : "";
  const status = `Transcribing ${state.name}…${wait}`;
  report(status, null);
  return { response: await post({ ...fields, file }, signal), status, model: model.name };
}

/** @param {Record<string, string | Blob>} fields @param {AbortSignal} signal */
async function post(fields, signal) {
  const [job, body, connection] = [newKey(), new FormData(), new AbortController()];
  for (const [name, value] of Object.entries({ job, ...fields })) body.append(name, value);
  let hasBegun = false;
  aborted(signal).then(async () => {
    if (hasBegun) await askToStop(job);
    connection.abort(signal.reason);
  });
  const response = await server.send("page/transcribe", { method: "POST", body, signal: connection.signal });
  hasBegun = true;
  return response;
}

/** @param {number} mostBytes @param {Blob} file */
export function assertWithin(mostBytes, file) {
  if (file.size > mostBytes) throw new Problem(`It is over this server's limit of ${mostBytes / 1e6} MB.`);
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
  return server.ask(`page/stop/${job}`, "").then(waitForLastWords, () => {});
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
