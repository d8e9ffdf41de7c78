// What the server offers, its key, and what the user chooses from it.

import { aborted, pause, Problem, server, SILENT } from "../jobs/server.js";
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
 * Waits until the server is there, and for its key if it wants one.
 * @param {Choices} asked @param {(status: string) => void} report @param {AbortSignal} signal
 * @returns {Promise<import("../jobs/queue.js").Served>}
 */
export async function reach(asked, report, signal) {
  while (true) {
    const now = await Promise.race([connect().catch((error) => ({ error })), aborted(signal)]);
    if (!now || signal.aborted) throw signal.reason;
    if (!("error" in now)) return served(now, asked);
    if (isLocked(now.error)) {
      report("Waiting for the API key…");
      field("key").focus();
      await Promise.race([unlocked.promise, aborted(signal)]);
    } else {
      report(`${now.error instanceof Problem ? now.error.message : SILENT} Waiting for it…`);
      await pause(signal);
    }
  }
}

/** @param {unknown} error */
export const isLocked = (error) => error instanceof Problem && error.code === "invalid_api_key";

/** What the form says now. Before the server has answered, it does not show the server's flags. @returns {Choices} */
export function choices() {
  if (!about) return { hotwords: terms.value };
  /** @param {string} id */
  const flag = (id) => String(field(id).checked);
  return {
    ...{ model: model.value, language: language.value, numerals: numerals.value, hotwords: terms.value },
    ...{ verify: flag("verify"), fillers: flag("fillers"), diarize: flag("diarize") },
    speakers: field("diarize").checked ? field("speaker-count").value : "",
  };
}

/** The server may have come back with other models. @param {About} about @param {Choices} asked */
function served({ models, most_bytes }, asked) {
  const own = models.find(({ name }) => name === asked.model);
  const fields = { ...choices(), ...asked, ...(!own && { model: model.value, language: language.value }) };
  return { fields, model: own ?? models[model.selectedIndex], mostBytes: most_bytes };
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
