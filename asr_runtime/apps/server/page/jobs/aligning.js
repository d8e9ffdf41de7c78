// Has the server find typed words in the recording, since the pause in which they were put may be the wrong place.

import { firstGuess, retimed } from "../text/guesses.js";
import { isPassing, server } from "./server.js";

/** @import { Transcript } from "../saving/transcript.js" */

/** @type {Promise<void>} */
let last = Promise.resolve();

/**
 * One at a time. While the server is away, the guesses stay for a later try.
 * @param {Transcript} transcript @param {() => boolean} mayEdit
 */
export const alignTyped = (transcript, mayEdit) => (last = last.then(() => align(transcript, mayEdit)).catch(() => {}));

/** @param {Transcript} transcript @param {() => boolean} mayEdit */
async function align(transcript, mayEdit) {
  for (let guess; mayEdit() && (guess = firstGuess(transcript.state));) {
    const { original, copy } = await transcript.recording.load();
    if (!original) return;
    const { text, start, end } = guess;
    const [body, file] = [new FormData(), copy && copy.size < original.size ? copy : original];
    for (const [name, value] of Object.entries({ model: transcript.state.model, text, start, end })) {
      body.append(name, String(value));
    }
    body.append("file", file);
    const words = await server.ask("page/align", body).then(
      async (reply) => JSON.parse(await reply.text()),
      (error) => (isPassing(error) ? Promise.reject(error) : []),
    );
    const versions = retimed(guess, words);
    if (!mayEdit() || ![...versions.keys()].every((old) => transcript.state.passages.includes(old))) return;
    transcript.history.receive((state) => ({
      ...state,
      passages: state.passages.map((old) => versions.get(old) ?? old),
    }));
  }
}
