// The two dialogs for speakers: who says one passage, and what each is called.

import { renamed, speakersOf, withSpeaker } from "../text/speakers.js";
import { say } from "./bar.js";
import { $, counted, field, make, part } from "./dom.js";
import { isComposing } from "./keys.js";

/** @import { Editor } from "./editor.js" */
/** @import { Player } from "./player.js" */

const LONGEST_NAME = 200;
const SAMPLE_SECONDS = 6;

/** For the passages that the selection touches. @param {Editor} editor */
export function chooseSpeaker(editor) {
  const dialog = part("choosing", HTMLDialogElement);
  const { from, to } = editor.selection;
  const last = to.passage > from.passage && !to.offset ? to.passage - 1 : to.passage;
  const present = editor.state.passages[from.passage].speaker;
  /** @param {string | null} speaker */
  const choose = (speaker) => {
    dialog.close();
    editor.edit(withSpeaker(editor.state, from.passage, last, speaker));
  };
  const buttons = [...speakersOf(editor.state), ...(present ? [null] : [])].map((speaker) => {
    const isPresent = speaker === present;
    const properties = {
      dir: "auto",
      autofocus: isPresent,
      ariaPressed: String(isPresent),
      onclick: () => choose(speaker),
    };
    return make("button", properties, speaker ?? "Nobody");
  });
  $("choices").replaceChildren(...buttons);
  const name = Object.assign(field("new-speaker"), { value: "", maxLength: LONGEST_NAME, autofocus: !buttons.length });
  $("naming").onsubmit = (event) => {
    event.preventDefault();
    if (name.value.trim()) choose(name.value.trim());
  };
  dialog.showModal();
}

/** @param {Editor} editor @param {Player} player */
export function editSpeakers(editor, player) {
  const draw = () =>
    $("speaker-rows").replaceChildren(...speakersOf(editor.state).map((name) => row(name, editor, player, draw)));
  draw();
  part("speakers", HTMLDialogElement).showModal();
}

/** @param {string} speaker @param {Editor} editor @param {Player} player @param {() => void} redraw */
function row(speaker, editor, player, redraw) {
  const others = () => speakersOf(editor.state).filter((other) => other !== speaker);
  const own = editor.state.passages.filter((passage) => passage.speaker === speaker);
  const name = make("input", {
    value: speaker,
    maxLength: LONGEST_NAME,
    dir: "auto",
    autocomplete: "off",
    ariaLabel: `Name of ${speaker}`,
  });
  const merge = make("select", { ariaLabel: `Merge ${speaker} into`, hidden: !others().length });
  /** @param {string} now */
  const rename = (now) => {
    const merges = others().includes(now);
    if (now && now !== speaker && editor.edit(renamed(editor.state, speaker, now))) {
      if (merges) say(`${speaker} is now part of ${now}.`);
      speaker = now;
    }
    name.value = speaker;
    if (!merges) return;
    name.onblur = null; // Removing a field that has the focus would fire it.
    redraw();
    $("speaker-rows").querySelector("input")?.focus();
  };
  const offerOthers = () =>
    merge.replaceChildren(new Option("Merge into…", ""), ...others().map((other) => new Option(other, other)));
  offerOthers();
  // Not at each key, as a name on its way to being typed may be another speaker's.
  name.onblur = () => rename(name.value.trim());
  name.onkeydown = (event) => {
    if (["Enter", "Escape"].includes(event.key) && !isComposing(event)) rename(name.value.trim());
  };
  name.onfocus = () => name.select();
  merge.onfocus = offerOthers;
  merge.onchange = () => rename(merge.value);

  const { words } = own.reduce((longest, passage) => (passage.words.length > longest.words.length ? passage : longest));
  const hear = () =>
    player.playExcerpt(words[0].start, Math.min(words[0].start + SAMPLE_SECONDS, words[words.length - 1].end));
  const listen = make("button", { ariaLabel: `Hear ${speaker}`, onclick: hear }, "Hear");
  listen.hidden = !player.canPlay || !words.length;
  return make("li", {}, name, listen, merge, make("small", {}, counted(own.length, "passage")));
}
