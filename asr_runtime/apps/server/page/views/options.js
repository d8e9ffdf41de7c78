// What the server offers, its key, and what the user chooses from it.

import { aborted, Problem, server } from "../jobs/server.js";
import { attempt } from "../saving/local.js";
import { clearProblems, complain } from "./bar.js";
import { $, field, offer, part } from "./dom.js";

const TERMS = "asr-runtime/2/terms";
const [model, language, numerals] = ["model", "language", "numerals"].map((id) => part(id, HTMLSelectElement));
const terms = part("hotwords", HTMLTextAreaElement);

/** @type {About | null} */
export let about = null;
/** @type {PromiseWithResolvers<void>} */
let unlocked = Promise.withResolvers();

/** Asks anew, since the server may have been restarted with another model or a key. */
export async function connect() {
  /** @type {About} */
  const now = JSON.parse(await (await server.ask("page/about")).text());
  const [chosen, names] = [model.value, now.models.map(({ name }) => name)];
  offer(
    model,
    names.map((name) => [name, name]),
    names[0],
  );
  if (chosen && chosen !== model.value) {
    complain(new Problem(`The server no longer has ${chosen}, and uses ${model.value}.`));
  }
  for (const [name, isOn] of Object.entries(now.defaults)) field(name).defaultChecked = isOn; // A choice overrides it.
  about = now;
  showOptions();
  $("unlock").hidden = true;
  unlocked.resolve();
  return now;
}

/**
 * Waits for the key, if the server wants one.
 * @param {AbortSignal} signal @returns {Promise<Choices>}
 */
export async function choices(signal) {
  while (true) {
    const now = await Promise.race([
      connect().catch((error) => (isLocked(error) ? null : Promise.reject(error))),
      aborted(signal),
    ]);
    signal.throwIfAborted();
    if (now) return chosen(now);
    await Promise.race([unlocked.promise, aborted(signal)]);
  }
}

/** @param {unknown} error */
export const isLocked = (error) => error instanceof Problem && error.code === "invalid_api_key";

/** @param {About} about @returns {Choices} */
function chosen({ models, most_bytes }) {
  /** @param {string} id */
  const flag = (id) => String(field(id).checked);
  const fields = { model: model.value, language: language.value, numerals: numerals.value };
  return {
    model: models[model.selectedIndex],
    fields: { ...fields, verify: flag("verify"), fillers: flag("fillers") },
    speakers: { diarize: flag("diarize"), speakers: field("diarize").checked ? field("speaker-count").value : "" },
    hotwords: terms.value,
    mostBytes: most_bytes,
  };
}

function showOptions() {
  const served = about?.models[model.selectedIndex];
  const languages = Object.entries(served?.languages ?? {}).sort((a, b) => a[1].localeCompare(b[1]));
  offer(language, languages.length ? [["auto", "Automatic"], ...languages] : [], served?.language ?? "");
  $("languages").hidden = !languages.length;
  $("counting").hidden = !field("diarize").checked;
}

server.onLocked = () => {
  if (!$("unlock").hidden) return;
  unlocked = Promise.withResolvers();
  $("unlock").hidden = false;
  field("key").focus();
};
$("unlock").onsubmit = (event) => {
  event.preventDefault();
  server.unlock(field("key").value.trim());
  clearProblems();
  connect().catch((error) => {
    const odd = server.key.match(/[^ -~]/u);
    const hint = odd ? ` It has the character ${odd}, perhaps from another keyboard layout or from pasting.` : "";
    complain(isLocked(error) ? new Problem(`That is not this server's key.${hint}`) : error);
  });
};
model.onchange = field("diarize").onchange = showOptions;
terms.value = attempt(() => localStorage.getItem(TERMS)) ?? "";
$("more").toggleAttribute("open", !!terms.value); // They must not apply unseen.
terms.oninput = () => attempt(() => localStorage.setItem(TERMS, terms.value));
