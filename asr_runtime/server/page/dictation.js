// Adds what the microphone hears to a card, until the signal says stop.

import { bar } from "./bar.js";
import { Microphone, Recording } from "./microphone.js";
import { server } from "./server.js";

const LAST_WORDS_PATIENCE = 30_000; // Milliseconds without an event, after Stop.

export async function dictate(card, { model, language }, signal) {
  bar.say("Opening the microphone…");
  await server.call("page/about", { signal }); // A refused socket does not tell the page why.
  const stopped = new Promise((resolve) => signal.addEventListener("abort", () => resolve()));
  const opening = Microphone.open();
  const microphone = await Promise.race([opening, stopped]); // The browser may be asking the user.
  if (!microphone) return void opening.then((late) => late.close(), () => {});

  const { transcript } = card.record;
  if (card.recording?.rate !== microphone.rate) card.recording = new Recording(microphone.rate, transcript.duration);
  const query = { model: model.name, language, sample_rate: microphone.rate, word_timestamps: model.has_words };
  const socket = server.socket("v1/audio/live", query);
  card.player.pause();
  try {
    await converse(card, microphone, socket, stopped);
  } finally {
    await microphone.close();
    socket.close();
    transcript.duration = card.recording.end;
    card.play(card.recording.wav(), card.recording.start);
  }
}

function converse(card, microphone, socket, stopped) {
  const offset = card.recording.end;
  const later = (item) => ({ ...item, start: item.start + offset, end: item.end + offset });
  return new Promise((resolve, reject) => {
    let isLost = false;
    let waiting = 0;
    const wait = () => {
      clearTimeout(waiting);
      waiting = setTimeout(() => reject(new Error("the server stopped answering.")), LAST_WORDS_PATIENCE);
    };
    const finish = async () => {
      await microphone.close();
      if (socket.readyState === WebSocket.CONNECTING) return resolve();
      socket.send('{"type": "finish"}');
      wait();
    };
    const send = (block) => {
      card.recording.add(block);
      socket.send(block);
    };
    const lose = () => {
      isLost = true;
      finish();
    };
    stopped.then(finish);
    socket.onclose = () => reject(new Error("the connection to the server broke."));
    socket.onopen = () => {
      bar.say("Listening…");
      try {
        microphone.start(send, lose);
      } catch (error) {
        reject(error);
      }
    };
    socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      if (waiting) wait();
      if (event.type === "partial") card.showPartial(later(event));
      if (event.type === "segment") card.add({ ...later(event), words: event.words.map(later) });
      if (event.type === "error") reject(new Error(event.error.message));
      if (event.type === "finished" && isLost) reject(new Error("the microphone was lost."));
      if (event.type === "finished") resolve();
    };
  });
}
