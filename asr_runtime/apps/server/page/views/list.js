// The list of transcripts.

import { $, clock, make, setText } from "./dom.js";

const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
/** @type {Map<string, HTMLLIElement>} Kept, so that one with the focus keeps it. */
const rows = new Map();

/**
 * @param {{id: string, details: Details, isBusy: boolean}[]} entries
 * @param {string | undefined} shown
 * @param {string | undefined} running
 */
export function drawList(entries, shown, running) {
  const list = $("transcripts");
  const ids = new Set(entries.map(({ id }) => id));
  for (const [id, row] of rows) if (!ids.has(id) && rows.delete(id)) row.remove();
  entries.forEach(({ id, details, isBusy }, at) => {
    const row = rows.get(id) ?? make("li", {}, make("a", { href: `#${id}` }, make("bdi"), make("small")));
    rows.set(id, row);
    const [link, name, facts] = row.querySelectorAll("*");
    const progress =
      details.request && id !== running ? "waiting" : isBusy ? "in progress" : details.unfinished && "unfinished";
    link.ariaCurrent = id === shown ? "page" : null;
    setText(name, details.name);
    setText(facts, [dates.format(details.created), clock(details.duration), progress].filter(Boolean).join(" · "));
    if (list.children[at] !== row) list.insertBefore(row, list.children[at] ?? null);
  });
}
