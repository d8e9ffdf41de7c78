// The keyboard's shortcuts, and the dialog that lists them.

import { $, make } from "./dom.js";

const IS_APPLE = /Mac|iPhone|iPad/.test(navigator.platform);
/** @type {Record<string, string>} */
const MARKS = { Comma: ",", Period: "." };

/** Each command's description and keys. On a Mac, Ctrl stands for Command, as Control edits text there. */
const SHORTCUTS = /** @type {const} */ ([
  ["play", "Play or pause", "Escape"],
  ["play-here", "Play from the caret", "Ctrl+Enter"],
  ["back", "Go back 3 seconds", "Ctrl+J"],
  ["forward", "Go on 3 seconds", "Ctrl+L"],
  ["slower", "Play slower", "Ctrl+,"],
  ["faster", "Play faster", "Ctrl+."],
  ["next", "Go to the next doubt and hear it", "F8", "Ctrl+D"],
  ["previous", "Go to the previous one", "Shift+F8", "Ctrl+Shift+D"],
  ["accept", "Accept its alternative", "F9", "Ctrl+E"],
  ["keep", "Keep it as it is", "F2", "Ctrl+K"],
  ["choose-speaker", "Change the passage's speaker", "Ctrl+B"],
  ["find", "Find and replace", "Ctrl+F"],
  ["undo", "Undo", "Ctrl+Z"],
  ["redo", "Redo", "Ctrl+Shift+Z", "Ctrl+Y"],
  ["download", "Download", "Ctrl+S"],
  ["help", "Show these keys", "F1"],
]);

/** @typedef {(typeof SHORTCUTS)[number][0]} Shortcut */

/** Safari ends a composition before it sends its last key, and only the code tells. @param {KeyboardEvent} event */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

/** As the table spells it, in lower case. Empty if it is not for this page. @param {KeyboardEvent} event */
export function keysOf(event) {
  const [command, other] = IS_APPLE ? [event.metaKey, event.ctrlKey] : [event.ctrlKey, event.metaKey];
  if (event.altKey || other || isComposing(event)) return "";
  // A keyboard of another script has its Latin letters and marks only as places.
  const key = /^[ -~]+$/.test(event.key) ? event.key : (MARKS[event.code] ?? event.code.replace(/^Key/, ""));
  const isShifted = event.shiftKey && !Object.values(MARKS).includes(key); // French needs Shift for a full stop.
  return `${command ? "Ctrl+" : ""}${isShifted ? "Shift+" : ""}${key}`.toLowerCase();
}

/** @param {KeyboardEvent} event @returns {Shortcut | undefined} */
export function shortcutOf(event) {
  const typed = keysOf(event);
  return SHORTCUTS.find(([, , ...keys]) => keys.some((each) => each.toLowerCase() === typed))?.[0];
}

/** In the dialog, and on each command's button. */
export function describeShortcuts() {
  for (const [command, description, ...spelt] of SHORTCUTS) {
    const keys = spelt.map((key) => key.replace("Escape", "Esc").replace("Ctrl+", IS_APPLE ? "⌘" : "Ctrl+"));
    $("shortcuts").append(make("dt", {}, description), make("dd", {}, ...keys.map((key) => make("kbd", {}, key))));
    const button = document.getElementById(command);
    if (button) button.title = `${description} (${keys.join(" or ")})`;
  }
}
