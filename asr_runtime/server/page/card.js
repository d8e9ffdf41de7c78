// One transcript on the page: its text, player and buttons. It is stored whenever it changes.

import { bar, isInView, reveal } from "./bar.js";
import { server } from "./server.js";
import { SpeakerNames } from "./speakers.js";
import { Stored } from "./storage.js";
import { TranscriptView } from "./transcript.js";

const OWN_FORMATS = ["txt", "json"]; // These need no server.
const SAVE_AFTER = 1000; // Milliseconds.
const languageNames = new Intl.DisplayNames("en", { type: "language" });

export class Card {
  static formats = OWN_FORMATS;
  static all = new Set();
  isKept = true;
  recording = null;
  #partial = null;
  #isRunning = false;
  #saving = 0;

  static create(name, isDictation = false) {
    const transcript = { duration: 0, warnings: [], segments: [] };
    return new Card({ name, isDictation, unfinished: "", names: {}, transcript }, new Stored());
  }

  constructor(record, stored) {
    this.element = document.getElementById("card").content.firstElementChild.cloneNode(true);
    Object.assign(this, { record, stored, player: this.#part("audio") });
    this.view = new TranscriptView(this.#part(".text"), this.player);
    this.names = new SpeakerNames(this.#part("fieldset"), record.names, (speaker, name) => {
      this.view.rename(speaker, name);
      this.save();
    });
    this.#part("h2").textContent = this.element.ariaLabel = record.name;
    this.#part(".copy").onclick = () => this.#copy();
    this.#part(".remove").onclick = () => confirm(`Remove ${record.name} for good?`) && this.remove();
    this.player.onerror = () => {
      this.player.hidden = true;
      bar.complain({ message: "this browser cannot play it, so its words cannot be heard." }, record.name);
    };
    record.transcript.segments.forEach((segment) => this.#show(segment));
    Card.all.add(this);
    this.refresh();
  }

  get isEmpty() {
    return !this.record.transcript.segments.length;
  }

  begin() {
    this.#isRunning = true;
    this.record.unfinished = "the page was closed before the end."; // Stored in case it is.
    this.refresh();
    reveal(this.#part(".ending"));
  }

  add({ type, ...segment }) {
    this.showPartial(null);
    if (!segment.text) return;
    this.record.transcript.segments.push(segment);
    this.#following(() => this.#show(segment));
    this.#describe();
  }

  showPartial(partial) {
    this.#partial = partial;
    this.#following(() => {
      for (const name of ["stable", "tentative"]) this.#part(`.${name}`).textContent = partial?.[name] ?? "";
    });
    this.#saving ||= setTimeout(() => this.save(), SAVE_AFTER);
  }

  // With the reason, if it did not get to the end.
  end(unfinished = "") {
    this.#unsettled().forEach((segment) => this.add(segment));
    [this.#isRunning, this.record.unfinished] = [false, unfinished];
    this.#following(() => this.refresh());
    if (this.isEmpty) this.remove();
    else this.save();
  }

  // The audio begins at `start` seconds of the transcript.
  play(blob, start = 0) {
    URL.revokeObjectURL(this.player.src);
    this.player.src = URL.createObjectURL(blob);
    this.#following(() => (this.player.hidden = false));
    this.view.audioStart = start;
  }

  save() {
    this.#saving = clearTimeout(this.#saving);
    const transcript = this.#transcript();
    if (!transcript.segments.length || !Card.all.has(this)) return;
    this.isKept = this.stored.write({ ...this.record, transcript });
    const message = "this browser has no room to keep it. Download it, or remove older transcripts.";
    if (!this.isKept) bar.complain({ message }, this.record.name);
  }

  flush() {
    if (this.#saving) this.save();
  }

  remove() {
    Card.all.delete(this);
    this.player.pause();
    URL.revokeObjectURL(this.player.src);
    this.stored.remove();
    this.element.remove();
  }

  refresh() {
    const formats = Card.formats.filter((format) => format !== "rttm" || !this.names.isEmpty);
    this.#part(".downloads").replaceChildren(...formats.map((format) => {
      const onclick = () => this.#download(format).catch((error) => bar.complain(error, this.record.name));
      return Object.assign(document.createElement("button"), { textContent: format, onclick });
    }));
    this.#part(".remove").disabled = this.#isRunning;
    const { unfinished } = this.record;
    this.#part(".ending").textContent = unfinished && !this.#isRunning ? `Unfinished: ${unfinished}` : "";
    this.#describe();
  }

  #part(selector) {
    return this.element.querySelector(selector);
  }

  #describe() {
    const { segments, warnings } = this.record.transcript;
    const codes = new Set(segments.map((segment) => segment.language).filter(Boolean));
    const languages = [...codes].map((code) => languageNames.of(code)).join(", ");
    const heard = [languages, this.record.model].filter(Boolean).join(" · ");
    this.#part(".details").textContent = [heard, ...warnings].join("\n");
  }

  #show(segment) {
    this.view.add(segment, this.names.add(segment.speaker));
  }

  // The end stays in view, unless the reader has scrolled away from it or is listening.
  #following(change) {
    const follows = this.player.paused && isInView(this.#part(".ending"));
    change();
    if (follows) reveal(this.#part(".ending"));
  }

  // Words that were shown and never settled, which are better kept than lost.
  #unsettled() {
    const { start, end, stable = "", tentative = "" } = this.#partial ?? {};
    const text = (stable + tentative).trim();
    return text ? [{ start, end, text, words: [], confidence: 0, doubtful: true }] : [];
  }

  #transcript() {
    const { transcript } = this.record;
    const segments = [...transcript.segments, ...this.#unsettled()];
    const duration = Math.max(transcript.duration, segments.at(-1)?.end ?? 0);
    const [version, language] = [this.names.isEmpty ? 1 : 2, segments[0]?.language ?? null];
    return { version, language, ...transcript, duration, segments };
  }

  #plainText() {
    return [...this.view.paragraphs(), ...this.#unsettled().map(({ text }) => text)].join("\n\n") + "\n";
  }

  // navigator.clipboard exists only on localhost and HTTPS.
  #copy() {
    const fill = (event) => {
      event.clipboardData.setData("text/plain", this.#plainText());
      event.preventDefault();
    };
    getSelection().selectAllChildren(this.view.element);
    document.addEventListener("copy", fill);
    if (!document.execCommand("copy")) bar.complain({ message: "press Ctrl-C to copy it." }, this.record.name);
    else if (!this.#isRunning) bar.say("Copied.");
    document.removeEventListener("copy", fill);
  }

  async #download(format) {
    const { name, unfinished } = this.record;
    const transcript = this.#transcript();
    const warnings = [...transcript.warnings, ...(unfinished ? ["unfinished"] : [])];
    const body = this.names.applied({ ...transcript, warnings });
    const content = await server.call(`page/render/${format}`, { method: "POST", body }).then(
      (response) => response.blob(),
      (error) => {
        if (OWN_FORMATS.includes(format)) return format === "json" ? body : this.#plainText();
        throw new Error(`${error.message.replace(/\.?$/, ".")} Copy, txt and json work without it.`);
      },
    );
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
    link.download = `${name.replace(/\.\w+$/, "")}${unfinished ? ".partial" : ""}.${format}`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  }
}
