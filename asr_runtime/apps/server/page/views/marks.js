// Colours words without touching the text. Only those near the screen are marked.

/** @type {Map<string, Highlight>} Later ones lie over earlier ones. page.css has their colours. */
const highlights = new Map(["doubtful", "found", "current", "playing"].map((name) => [name, new Highlight()]));
for (const [name, highlight] of highlights) CSS.highlights.set(name, highlight);

/**
 * @param {import("./text.js").TextView} view
 * @param {"doubtful" | "found" | "current" | "playing"} name
 * @param {Match[]} matches
 */
export function mark(view, name, matches) {
  const [highlight, nearby] = [highlights.get(name), new Set(view.nearby)];
  highlight?.clear();
  // A live range would be updated at every change of the text, until it was collected.
  for (const match of matches) if (nearby.has(match.passage)) highlight?.add(new StaticRange(view.range(match)));
}
