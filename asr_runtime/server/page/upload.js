// Sends a file, and puts its text on a card as it arrives.

import { bar } from "./bar.js";
import { server } from "./server.js";

export async function upload(card, file, { model, language, diarize, mostBytes }, signal) {
  if (file.size > mostBytes) throw new Error(`it is over this server's limit of ${mostBytes / 1e6} MB.`);
  // fetch would blame the network.
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error("it cannot be read. If it is a folder, drop the files in it.");
  });
  bar.say(`Transcribing ${file.name}…${diarize ? " The text appears once its speakers are known." : ""}`);
  bar.progress(null);
  const body = new FormData();
  Object.entries({ model: model.name, language, diarize, file }).forEach((field) => body.append(...field));
  const response = await server.call("page/transcribe", { method: "POST", body, signal });
  card.play(file);
  for await (const event of events(response, signal)) {
    if (event.type === "error") throw new Error(event.error.message);
    if (event.type === "segment") card.add(event);
    if (event.type === "progress") bar.progress(event.of && event.done / event.of);
    if (event.type === "done") {
      card.record.transcript = JSON.parse(event.json);
      return card.record.transcript.warnings.forEach((message) => bar.complain({ message }, file.name));
    }
  }
  throw new Error("the connection to the server broke.");
}

async function* events(response, signal) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read().catch(() => ({ done: true }))).done; ) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
  signal.throwIfAborted();
}
