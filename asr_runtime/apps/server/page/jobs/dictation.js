// Adds what the microphone hears to a transcript, until the user stops it. The recording never waits for the server.

import { withFinal, withTentative } from "../text/dictated.js";
import { Backlog } from "./backlog.js";
import { Microphone } from "./microphone.js";
import { Recorder } from "./recorder.js";
import { aborted, isPassing, pause, Problem, refusal, server, UNREACHABLE, waitForLastWords } from "./server.js";

/** @import { Run, Served } from "./queue.js" */

const LONGEST_QUERY = 6500; // Characters of hotwords. The server reads 8 KB of a socket's address.
const UNHEARD = "The server has not heard all of it. The recording is whole, so use “Transcribe again”.";

/** @param {Run} run @param {Choices} asked */
export async function dictate({ transcript, signal, reach, begin, report }, asked) {
  if (String(new URLSearchParams(termsOf(asked))).length > LONGEST_QUERY) {
    throw new Problem("There are too many names and terms for a dictation. Keep those that the model gets wrong.");
  }
  report("Opening the microphone…");
  const microphone = await openMicrophone(signal);
  const [recorder, backlog] = [new Recorder(transcript, microphone.rate), new Backlog(microphone.rate)];
  const lost = new AbortController();
  const closed = aborted(AbortSignal.any([signal, lost.signal])).then(() => microphone.close());
  /** @param {Int16Array<ArrayBuffer>} block */
  const keep = (block) => {
    recorder.add(block);
    backlog.add(block, !server.silence.aborted);
  };
  /** @param {any} event A partial or a segment, timed from the start of the dictation. */
  const write = (event) => {
    report("Listening…");
    if (event.type !== "partial") backlog.dropUntil(event.end);
    const [add, timed] = [event.type === "partial" ? withTentative : withFinal, later(event, recorder.start)];
    transcript.history.receive((state) => add(state, timed));
  };
  /** @param {string} status */
  const reportWait = (status) => report(`Recording. ${status}`);
  try {
    microphone.start(keep, () => lost.abort(new Problem("The microphone was lost.")));
    begin();
    report("Listening…");
    for (let problem; problem !== null;) {
      if (problem) await (reportWait(`${problem.message} Waiting for it…`), pause(signal));
      const served = await reach(asked, reportWait).catch(() => null);
      if (!served) throw new Problem(UNHEARD);
      if (problem?.code !== "rate_limit_exceeded") report("Listening…"); // A busy server is slow to say so.
      transcript.history.receive((state) => ({ ...state, model: state.model || served.model.name }));
      problem = await converse(served, backlog, closed, write);
    }
  } finally {
    await microphone.close();
    recorder.finish();
  }
  if (backlog.hasOverflowed) throw new Problem(UNHEARD);
  lost.signal.throwIfAborted();
}

/** The browser may be asking the user, who may press Stop instead. @param {AbortSignal} signal */
async function openMicrophone(signal) {
  const opening = Microphone.open();
  const microphone = await Promise.race([opening, aborted(signal)]);
  if (microphone) return microphone;
  opening.then((late) => late.close()).catch(() => {});
  throw signal.reason;
}

/**
 * Gives null once all has been heard, or else the problem after which it can be tried again.
 * @param {Served} served @param {Backlog} backlog @param {Promise<void>} closed The microphone's last block has come.
 * @param {(event: any) => void} write @returns {Promise<Problem | null>}
 */
async function converse({ fields, model }, backlog, closed, write) {
  const { hotwords, diarize, speakers, ...others } = fields;
  const live = { word_timestamps: String(model.has_words), turn_end: "words", sample_rate: String(backlog.rate) };
  const socket = server.socket("v1/audio/live", [...Object.entries({ ...others, ...live }), ...termsOf(fields)]);
  /** @type {PromiseWithResolvers<Problem | null>} */
  const { promise, resolve, reject } = Promise.withResolvers();
  let [events, start] = [0, 0];
  socket.onopen = () => {
    start = backlog.start;
    backlog.sendTo((block) => socket.send(block));
    closed.then(() => socket.readyState === WebSocket.OPEN && socket.send('{"type": "finish"}'));
  };
  socket.onclose = () => resolve(new Problem("The connection to the server broke.", UNREACHABLE));
  socket.onmessage = ({ data }) => {
    const event = JSON.parse(data);
    events++;
    if (event.type === "error") (isPassing(refusal(event.error)) ? resolve : reject)(refusal(event.error));
    else if (event.type === "finished") resolve(null);
    else write(later(event, start));
  };
  closed.then(async () => {
    for (let before = -1; before < events && !server.silence.aborted;) {
      before = events;
      await waitForLastWords();
    }
    reject(new Problem(UNHEARD));
  });
  try {
    return await promise;
  } finally {
    backlog.sendTo(null);
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
  }
}

/** @param {Choices} choices */
const termsOf = ({ hotwords = "" }) => hotwords.split(/[\n,，、]/).map((term) => ["hotwords", term]);

/** @param {any} item An event or a word. @param {number} seconds @returns {any} */
function later(item, seconds) {
  const [start, end] = [item.start, item.end].map((time) => Math.round(1000 * (seconds + time)) / 1000);
  return { ...item, start, end, words: item.words?.map((/** @type {JsonWord} */ word) => later(word, seconds)) };
}
