// Opens JSON transcripts. The server reads them, as it knows every version and what was edited in a file.

import { emptyState, withTranscript } from "../text/segments.js";
import { server } from "./server.js";
import { assertReadable } from "./upload.js";

/** @param {File} file */
export const isTranscript = ({ name }) => /\.json$/i.test(name);

const MEDIA = /\.(wav|mp[234]|m4[abv]|aac|flac|og[ag]|opus|webm|mk[av]|mov|avi|wm[av]|aiff?|amr|3gp|caf)$/i;

/** Its name, without the suffix of a recording. In "Dr.Lee", the end is no suffix. @param {Details} details */
export function titleOf({ name, source }) {
  return name.replace(name === source ? /(?<=.)\.[a-z\d]{2,4}$/i : MEDIA, "");
}

/** @param {File} file @returns {Promise<State>} */
export async function readTranscript(file) {
  await assertReadable(file);
  const reply = await server.ask("page/open", file);
  /** @type {JsonTranscript} */
  const { warnings = [], ...json } = JSON.parse(await reply.text());
  const empty = emptyState({
    name: file.name.replace(/(\.partial)?\.json$/i, ""),
    source: json.source?.split("/").at(-1) ?? null,
    model: json.segments.find(({ model }) => model)?.model ?? "",
    unfinished: warnings.includes("unfinished") ? "It was saved before the end." : "",
  });
  return withTranscript(empty, { ...json, warnings: warnings.filter((warning) => warning !== "unfinished") });
}

/**
 * Which of the files is its recording, by their names.
 * @param {State} state @param {File[]} files
 */
export function recordingOf({ name, source }, files) {
  return (
    files.find((file) => file.name === source) ??
    files.find((file) => [file.name, file.name.replace(/\.[^.]*$/, "")].includes(name))
  );
}
