// Edits a transcript at random with the page's own modules, and gives the JSON of some results.
async (transcript) => {
  const { withLines } = await import("/page/files/text/passages.js");
  const { emptyState, toJson, withTranscript } = await import("/page/files/text/segments.js");
  const { patched, patchOf } = await import("/page/files/saving/patches.js");
  const PIECES = ["", "", " ", "\n", "the", " the ", "x", ".", " ?", "日本語。", "𠮷", "two words", "a\n\nb", "\t"];
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const check = (holds, what) => {
    if (!holds) throw Error(`${what}, at seed ${seed}`);
  };
  const spelt = ({ text, words }, keep = () => true) =>
    words.filter(keep).map((word) => `${text.slice(word.from, word.to)} ${word.start} ${word.end} ${word.doubtful}`);
  const results = [];
  for (let round = 0; round < 200; round++) {
    let state = withTranscript(emptyState({}), transcript);
    let head = patched(undefined, patchOf("", null, state));
    for (let step = 0; step < 12; step++) {
      const { passages } = state;
      const first = below(passages.length);
      const last = below(6) ? first : Math.min(first + 1, passages.length - 1);
      const [before, after] = [[...passages[first].text], [...passages[last].text]];
      const start = below(before.length + 1);
      const from = before.slice(0, start).join("").length;
      const to = after.slice(0, (first === last ? start : 0) + below(9)).join("").length;
      const extent = { from: { passage: first, offset: from }, to: { passage: last, offset: to } };
      const edited = withLines(state, extent, PIECES[below(PIECES.length)]).state;

      // Marks after a space join the word before them, so an edit reaches over white space.
      const [left, right] = [passages[first].text.slice(0, from).trimEnd(), passages[last].text.slice(to)];
      const reach = to + right.length - right.trimStart().length;
      const untouched = passages.flatMap((passage, at) =>
        spelt(passage, (word) => at < first || at > last || (at === first && word.to < left.length) || (at === last && word.from > reach)),
      );
      const now = new Set(edited.passages.flatMap((passage) => spelt(passage)));
      check(untouched.every((word) => now.has(word)), "a word beside the edit changed");
      const times = edited.passages.flatMap(({ words }) => words.flatMap(({ start, end }) => [start, end]));
      check(times.every((time, at) => time >= (times[at - 1] ?? 0)), "times run backwards");
      for (const { text, words } of edited.passages) {
        const letters = words.map(({ from, to }) => text.slice(from, to)).join("");
        check(letters.replace(/\s/g, "") === text.replace(/\s/g, ""), "the words do not spell the text");
      }
      const patch = patchOf("", state, edited);
      head = patched(patched(head, patch), patch);
      check(String(head.order) === String(edited.passages.map(({ key }) => key)), "the stored order is another");
      state = edited;
    }
    if (round % 5 === 0) results.push(toJson(state));
  }
  return results;
}
