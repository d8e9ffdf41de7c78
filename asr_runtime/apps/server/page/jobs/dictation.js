// Adds what the microphone hears to a transcript, until the user stops it.

import { withFinal, withTentative } from "../text/dictated.js";
import { emptyState } from "../text/segments.js";
import { Microphone } from "./microphone.js";
import { Recorder } from "./recorder.js";
import { aborted, broken, Problem, refusal, server, SILENT, sleep } from "./server.js";

/** @import { Transcript } from "../saving/transcript.js" */
/** @import { Job, Run } from "./queue.js" */

const NAME = "Dictation";
const LAST_WORDS_PATIENCE = 30_000; // Milliseconds without an event, after Stop.
const LONGEST_QUERY = 7000; // Characters. The server reads 8 KB of a socket's address.

/** @param {Transcript} [earlier] The one to go on with. @returns {Job} */
export const dictation = (earlier) => ({
  name: earlier?.state.name ?? NAME,
  isDictation: true,
  work: (run) => dictate(run, earlier),
});

/** @param {Run} run @param {Transcript} [earlier] */
async function dictate({ signal, choices: { model, fields, hotwords }, begin, report }, earlier) {
  const query = Object.entries({ ...fields, word_timestamps: String(model.has_words), turn_end: "words" });
  for (const term of hotwords.split(/[\n,，、]/)) query.push(["hotwords", term]);
  if (String(new URLSearchParams(query)).length > LONGEST_QUERY) {
    throw new Problem("There are too many names and terms for a dictation. Keep those that the model gets wrong.");
  }
  report("Opening the microphone…");
  const opening = Microphone.open();
  const microphone = await Promise.race([opening, aborted(signal)]); // The browser may be asking the user.
  if (!microphone) {
    opening.then((late) => late.close()).catch(() => {});
    throw signal.reason;
  }

  const socket = server.socket("v1/audio/live", [...query, ["sample_rate", String(microphone.rate)]]);
  const blank = emptyState({ name: NAME, isDictation: true, model: model.name });
  const recorder = new Recorder(() => begin(earlier ?? blank), microphone.rate);
  socket.addEventListener("open", () => report("Listening…"));
  try {
    await converse(socket, microphone, recorder, signal);
  } finally {
    socket.onmessage = socket.onclose = null;
    socket.close();
    await microphone.close();
    recorder.finish(server.silence.aborted);
  }
}

/** @param {WebSocket} socket @param {Microphone} microphone @param {Recorder} recorder @param {AbortSignal} signal */
function converse(socket, microphone, recorder, signal) {
  /** @type {PromiseWithResolvers<void>} */
  const { promise, resolve, reject } = Promise.withResolvers();
  let [events, isLost] = [0, false];
  const finish = async () => {
    await microphone.close();
    if (socket.readyState === WebSocket.CONNECTING) return reject(signal.reason);
    socket.send('{"type": "finish"}');
    for (let before = -1; before < events && !server.silence.aborted;) {
      before = events;
      await Promise.race([sleep(LAST_WORDS_PATIENCE), aborted(server.silence)]);
    }
    reject(new Problem(SILENT));
  };
  /** @param {Int16Array<ArrayBuffer>} block */
  const send = (block) => {
    recorder.add(block);
    socket.send(block);
  };
  const lose = () => {
    isLost = true;
    finish();
  };
  aborted(signal).then(finish);
  socket.onopen = () => microphone.start(send, lose);
  socket.onclose = async () => reject(await broken());
  socket.onmessage = ({ data }) => {
    const event = JSON.parse(data);
    events++;
    if (event.type === "error") reject(refusal(event.error));
    else if (event.type !== "finished") add(event, recorder);
    else if (isLost) reject(new Problem("The microphone was lost."));
    else resolve();
  };
  return promise;
}

/** @param {any} event A partial or a segment. @param {Recorder} recorder */
function add(event, { transcript, start }) {
  /** @param {number} time */
  const shifted = (time) => Math.round(1000 * (start + time)) / 1000;
  /** @param {any} item */
  const later = (item) => ({
    ...item,
    start: shifted(item.start),
    end: shifted(item.end),
    words: item.words?.map(later),
  });
  transcript.history.receive((state) => (event.type === "partial" ? withTentative : withFinal)(state, later(event)));
}
