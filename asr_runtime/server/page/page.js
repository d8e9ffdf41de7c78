// Joins the controls to the work, which runs one job at a time.

import { bar } from "./bar.js";
import { Card } from "./card.js";
import { dictate } from "./dictation.js";
import { server } from "./server.js";
import { Stored } from "./storage.js";
import { upload } from "./upload.js";

const $ = (id) => document.getElementById(id);
const waiting = []; // Jobs: each has a name, a function that gives its card, and its work.
let about = null;
let running = null; // The AbortController of the job in hand.
let dictation = null; // The card that this tab's microphone adds to.

async function connect() {
  bar.clear();
  try {
    about = await (await server.call("page/about")).json();
  } catch (error) {
    if (error.status !== 401) return bar.complain(error);
    const odd = server.key.match(/[^ -~]/u);
    const hint = odd ? ` It has the character ${odd}, perhaps from another keyboard layout or from pasting.` : "";
    return server.key && bar.complain({ message: `That is not this server's key.${hint}` });
  }
  [$("unlock").hidden, $("inputs").hidden] = [true, false];
  $("about").textContent = `asr-runtime. Audio goes to ${location.host} and nowhere else.`;
  offer($("model"), about.models.map(({ name }) => [name, name]), about.models[0].name);
  offerLanguages();
  Card.formats = about.formats;
  Card.all.forEach((card) => card.refresh());
}

// The choice that the user has made stays, if it can.
function offer(select, choices, usual) {
  const chosen = select.value;
  select.replaceChildren(...choices.map(([value, name]) => new Option(name, value)));
  select.value = choices.some(([value]) => value === chosen) ? chosen : usual;
}

function offerLanguages() {
  const { model } = settings();
  const languages = Object.entries(model.languages).sort((a, b) => a[1].localeCompare(b[1]));
  offer($("language"), languages.length ? [["auto", "Automatic"], ...languages] : [], model.language);
  $("languages").hidden = !languages.length;
}

function settings() {
  const model = about.models.find(({ name }) => name === $("model").value);
  return { model, language: $("language").value, diarize: $("diarize").checked, mostBytes: about.most_bytes };
}

async function enqueue(jobs) {
  waiting.push(...jobs);
  if (running || !jobs.length) return;
  bar.clear();
  showBusy(true);
  let previous = null;
  const outcomes = new Set();
  for (let job; (job = waiting.shift()); ) {
    const card = job.card();
    if (previous && previous !== card) previous.element.after(card.element);
    else $("transcripts").prepend(card.element);
    outcomes.add(await run(job, card));
    if (!card.isEmpty) previous = card;
  }
  running = null;
  bar.say(["Stopped.", "Not finished.", "Done.", "No speech was found."].find((text) => outcomes.has(text)));
  showBusy(false);
}

// However it ends, the text so far stays.
async function run({ name, chosen, work }, card) {
  running = new AbortController();
  card.record.model = chosen.model.name;
  card.begin();
  try {
    await work(card, running.signal);
    card.end();
    if (card.isEmpty && !card.record.isDictation) bar.complain({ message: "no speech was found." }, name);
    return card.isEmpty ? "No speech was found." : "Done.";
  } catch (error) {
    const wasStopped = error.name === "AbortError";
    card.end(wasStopped ? "it was stopped." : error.message);
    if (!wasStopped) bar.complain(error, name);
    return wasStopped ? "Stopped." : "Not finished.";
  } finally {
    bar.progress();
    $("stop").ariaDisabled = false;
  }
}

function showBusy(isBusy) {
  const hadFocus = isBusy ? $("inputs").contains(document.activeElement) : document.activeElement === $("stop");
  [$("stop").hidden, $("record").disabled] = [!isBusy, isBusy];
  if (hadFocus) $(isBusy ? "stop" : "choose").focus({ preventScroll: true });
}

function take(files) {
  if (!about) return bar.complain({ message: "Unlock the page first." });
  const chosen = settings();
  return enqueue(files.map((file) => ({
    name: file.name,
    chosen,
    card: () => Card.create(file.name),
    work: (card, signal) => upload(card, file, chosen, signal),
  })));
}

function dropped({ items }) {
  const files = [...items].filter((item) => item.kind === "file");
  const folders = files.filter((item) => item.webkitGetAsEntry()?.isDirectory);
  if (!running) bar.clear();
  take(files.filter((item) => !folders.includes(item)).map((item) => item.getAsFile()));
  for (const folder of folders) bar.complain({ message: "it is a folder; drop the files in it." }, folder.getAsFile().name);
}

function restore() {
  for (const stored of Stored.all()) {
    const record = stored.read();
    if (!record?.transcript?.segments) continue;
    const card = new Card(record, stored);
    $("transcripts").prepend(card.element);
    if (stored.isThisTabsDictation) dictation = card;
  }
}

server.onLocked = () => {
  $("unlock").hidden = false;
  $("key").focus();
};
$("unlock").onsubmit = (event) => {
  event.preventDefault();
  server.key = $("key").value.trim();
  connect();
};
$("model").onchange = offerLanguages;
$("choose").onclick = () => $("file").click();
$("file").onchange = () => {
  take([...$("file").files]);
  $("file").value = "";
};
$("record").onclick = () => {
  const chosen = settings();
  const card = () => (Card.all.has(dictation) ? dictation : (dictation = Card.create("Dictation", true)));
  enqueue([{ name: "Dictation", chosen, card, work: (card, signal) => dictate(card, chosen, signal) }]);
};
$("stop").onclick = () => {
  for (const { name } of waiting.splice(0)) bar.complain({ message: "it was not begun." }, name);
  bar.say("Stopping…");
  $("stop").ariaDisabled = true;
  running.abort();
};
// The second click of a double click lands on whatever button has come to lie there.
document.addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.matches("button")) return;
  event.stopPropagation();
  event.preventDefault();
}, true);
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") dropped(event.dataTransfer);
  });
}
addEventListener("pagehide", () => Card.all.forEach((card) => card.flush()));
addEventListener("beforeunload", (event) => {
  if (running || [...Card.all].some((card) => !card.isKept)) event.preventDefault();
});
restore();
connect();
