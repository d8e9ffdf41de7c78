// What is happening and what went wrong, in a bar that is always in view.

import { Problem } from "../jobs/server.js";
import { $, make, part, setText } from "./dom.js";

const progress = part("progress", HTMLProgressElement);

/** @param {string} status @param {number | null} [share] From 0 to 1, or null while it is unknown. */
export function report(status, share) {
  setText($("status"), status);
  progress.hidden = share === undefined;
  if (share) progress.value = share;
  else progress.removeAttribute("value");
}

/** A word on what was just done. A job's status goes first. @param {string} status */
export function say(status) {
  if ($("stop").hidden) report(status);
}

/**
 * Gives what takes it away again.
 * @param {unknown} error @param {string} [subject]
 */
export function complain(error, subject) {
  if (!(error instanceof Problem)) console.error(error);
  const message = error instanceof Problem ? error.message : "Something went wrong in the page.";
  const text = subject ? `${subject}: ${message}` : message;
  [...$("problems").children].find((notice) => notice.firstChild?.textContent === text)?.remove();
  const dismiss = make("button", { className: "quiet dismiss", ariaLabel: "Dismiss", onclick: () => notice.remove() });
  const notice = make("div", {}, make("p", {}, text), dismiss);
  $("problems").append(notice);
  return () => notice.remove();
}

export function clearProblems() {
  $("problems").replaceChildren();
}
