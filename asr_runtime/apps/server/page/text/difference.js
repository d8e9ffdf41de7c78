// What two versions of a text or a list have in common.

const MOST_COMPARISONS = 4e6; // Past this, new words share the time of all that they replace.

/**
 * How many items are the same at the start, and then at the end.
 * @template T
 * @param {ArrayLike<T>} old @param {ArrayLike<T>} now
 * @param {number} longestTail Tells which of two equal neighbours was changed.
 */
export function commonEnds(old, now, longestTail = Infinity) {
  const shorter = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (tail < Math.min(shorter, longestTail) && old[old.length - 1 - tail] === now[now.length - 1 - tail]) tail++;
  while (head < shorter - tail && old[head] === now[head]) head++;
  return { head, tail };
}

/**
 * The places, in both, of their longest common subsequence.
 * @param {string[]} old @param {string[]} now
 */
export function commonItems(old, now) {
  /** @type {[number, number][]} */
  const pairs = [];
  if (old.length * now.length > MOST_COMPARISONS) return pairs;
  const longest = Array.from({ length: old.length + 1 }, () => new Uint16Array(now.length + 1));
  for (let a = old.length - 1; a >= 0; a--) {
    for (let b = now.length - 1; b >= 0; b--) {
      longest[a][b] = old[a] === now[b] ? longest[a + 1][b + 1] + 1 : Math.max(longest[a + 1][b], longest[a][b + 1]);
    }
  }
  for (let a = 0, b = 0; a < old.length && b < now.length;) {
    if (old[a] === now[b]) pairs.push([a++, b++]);
    else if (longest[a + 1][b] >= longest[a][b + 1]) a++;
    else b++;
  }
  return pairs;
}

/**
 * Like `commonItems`, but the longest unbroken run comes first, so that a phrase is not gathered from all over.
 * @param {string[]} old @param {string[]} now @returns {[number, number][]}
 */
export function commonRuns(old, now, oldFrom = 0, nowFrom = 0) {
  let best = { a: 0, b: 0, size: 0 };
  for (let a = oldFrom; a < old.length; a++) {
    for (let b = nowFrom; b < now.length; b++) {
      let size = 0;
      while (a + size < old.length && old[a + size] === now[b + size]) size++;
      if (size > best.size) best = { a, b, size };
    }
  }
  const { a, b, size } = best;
  if (!size) return [];
  return [
    ...commonRuns(old.slice(0, a), now.slice(0, b), oldFrom, nowFrom),
    ...Array.from({ length: size }, (_, at) => /** @type {[number, number]} */ ([a + at, b + at])),
    ...commonRuns(old, now, a + size, b + size),
  ];
}
