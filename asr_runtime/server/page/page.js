import { Microphone } from "./microphone.js";
import { SpeakerNames } from "./speakers.js";
import { TranscriptView } from "./transcript.js";

const $ = (id) => document.getElementById(id);
const view = new TranscriptView($("text"), $("player"));
const names = new SpeakerNames($("speakers"), (speaker, name) => view.rename(speaker, name));
let key = "";
let about;
let stop = null; // Ends the work that is running.
let saved = { name: "", json: "" };

async function call(path, options = {}) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const response = await fetch(path, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({})); // A proxy's errors are not ours.
  const message = error?.message || `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

function complain(error) {
  $("problem").append(error.message.replace(/^./, (first) => first.toUpperCase()), "\n");
}

async function connect() {
  $("problem").textContent = "";
  try {
    about = await (await call("page/about")).json();
  } catch (error) {
    $("unlock").hidden = error.status !== 401;
    return error.status === 401 && !key ? $("key").focus() : complain(error);
  }
  [$("unlock").hidden, $("inputs").hidden] = [true, false];
  $("about").textContent = `${about.model} on asr-runtime. Audio goes to ${location.host} and nowhere else.`;
  const languages = Object.entries(about.languages).sort((a, b) => a[1].localeCompare(b[1]));
  $("language").append(...languages.map(([code, name]) => new Option(name, code)));
  if (languages.length) $("language").value = about.language;
  $("languages").hidden = !languages.length;
  for (const format of about.formats) {
    const button = $("downloads").appendChild(document.createElement("button"));
    button.textContent = button.value = format;
    button.onclick = () => download(format).catch(complain);
  }
}

// Runs one transcription. However it ends, the text so far stays and can be downloaded.
async function transcribe(name, work) {
  view.clear();
  names.clear();
  play(null);
  saved = { name, json: "" };
  $("name").textContent = name;
  $("problem").textContent = "";
  showBusy(true);
  let [outcome, details] = ["Done.", {}];
  try {
    details = await work();
  } catch (error) {
    outcome = error.name === "AbortError" ? "Stopped." : "";
    details = { warnings: ["unfinished"] };
    if (!outcome) complain(error);
  }
  const duration = view.segments.at(-1)?.end ?? 0;
  const version = names.isEmpty ? 1 : 2;
  saved.json ||= JSON.stringify({ version, duration, ...details, segments: view.segments });
  const isEmpty = outcome === "Done." && !view.segments.length;
  $("status").textContent = isEmpty ? "No speech was found." : outcome;
  showBusy(false);
}

function showBusy(isBusy) {
  const hadFocus = $("inputs").contains(document.activeElement);
  if (!isBusy) stop = null;
  $("choose").hidden = $("record").hidden = $("downloads").hidden = isBusy;
  $("stop").hidden = !isBusy;
  $("downloads").querySelector('[value="rttm"]').hidden = names.isEmpty;
  $("result").hidden = !isBusy && !view.segments.length;
  $("progress").hidden = true;
  showPartial({});
  if (hadFocus) $(isBusy ? "stop" : "choose").focus();
}

function showPartial({ stable = "", tentative = "" }) {
  [$("stable").textContent, $("tentative").textContent] = [stable, tentative];
}

function play(blob) {
  URL.revokeObjectURL($("player").src);
  $("player").pause();
  $("player").hidden = !blob;
  if (blob) $("player").src = URL.createObjectURL(blob);
}

function handle(event) {
  if (event.type === "error") throw new Error(event.error.message);
  if (event.type === "partial" || event.type === "segment") showPartial(event);
  if (event.type === "segment") view.add(event);
  if (event.type === "segment") names.add(event.speaker);
  if (event.type === "progress" && event.of) $("progress").value = event.done / event.of;
  if (event.type === "done") saved.json = event.json;
}

async function upload(file) {
  if (file.size > about.most_bytes) {
    throw new Error(`The file is over this server's limit of ${about.most_bytes / 1e6} MB.`);
  }
  const aborter = new AbortController();
  stop = () => aborter.abort();
  const diarize = $("diarize").checked;
  $("status").textContent = diarize ? "Transcribing… The text appears once its speakers are known." : "Transcribing…";
  $("progress").removeAttribute("value");
  $("progress").hidden = false;
  const body = new FormData();
  body.append("language", $("language").value);
  body.append("diarize", diarize);
  body.append("file", file);
  const response = await call("page/transcribe", { method: "POST", body, signal: aborter.signal });
  play(file);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read()).done; ) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    lines.forEach((line) => handle(JSON.parse(line)));
  }
  if (!saved.json) throw new Error("The connection broke before the end.");
  JSON.parse(saved.json).warnings.forEach((message) => complain({ message }));
}

async function listen(microphone) {
  const url = new URL("v1/audio/live", location.href.replace(/^http/, "ws"));
  const query = { sample_rate: microphone.rate, word_timestamps: about.has_words, api_key: key };
  url.search = new URLSearchParams({ ...query, language: $("language").value });
  const socket = new WebSocket(url);
  stop = () => socket.close();
  try {
    await new Promise((resolve, reject) => {
      socket.onclose = () => reject(new Error("The connection to the server was closed."));
      socket.onopen = () => {
        $("status").textContent = "Listening…";
        microphone.start((block) => socket.send(block));
        stop = () => microphone.close().then(() => socket.send('{"type": "finish"}'));
      };
      socket.onmessage = ({ data }) => {
        const event = JSON.parse(data);
        if (event.type === "finished") resolve();
        Promise.resolve(event).then(handle).catch(reject);
      };
    });
  } finally {
    await microphone.close();
    socket.close();
    play(microphone.wav());
  }
  return { duration: microphone.seconds, language: view.segments[0]?.language ?? null };
}

async function download(format) {
  const response = await call(`page/render/${format}`, { method: "POST", body: names.applied(saved.json) });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([await response.blob()], { type: "application/octet-stream" }));
  link.download = `${saved.name.replace(/\.\w+$/, "")}.${format}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function take(file) {
  if (!file || !about) return;
  if (stop) complain(new Error("Stop this transcription before starting another."));
  else transcribe(file.name, () => upload(file));
}

$("unlock").onsubmit = (event) => {
  event.preventDefault();
  key = $("key").value.trim();
  connect();
};
$("choose").onclick = () => $("file").click();
$("file").onchange = () => {
  take($("file").files[0]);
  $("file").value = "";
};
$("record").onclick = async () => {
  // The last transcript stays until the microphone is really open.
  const microphone = await Microphone.open().catch(complain);
  if (microphone && stop) microphone.close();
  else if (microphone) transcribe("Microphone", () => listen(microphone));
};
$("stop").onclick = () => stop?.();
$("player").onerror = () => {
  $("player").hidden = true;
  complain(new Error("This browser cannot play that format, so its words cannot be heard."));
};
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") take(event.dataTransfer.files[0]);
  });
}
connect();
