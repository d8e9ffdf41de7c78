// A change to a stored transcript. It names only what changed, so those of two tabs combine.

/** @param {string} id @param {State | null} old @param {State} state @returns {Patch} */
export function patchOf(id, old, { passages, ...details }) {
  const keys = passages.map(({ key }) => key);
  const [had, has] = [new Set(old?.passages.map(({ key }) => key)), new Set(keys)];
  const differing = Object.entries(details).filter(
    ([name, value]) => value !== old?.[/** @type {keyof State} */ (name)],
  );
  return {
    id,
    isNew: !old,
    details: Object.fromEntries(differing),
    removed: [...had].filter((key) => !has.has(key)),
    added: passages.flatMap((passage, index) =>
      had.has(passage.key) ? [] : { passage, after: keys[index - 1] ?? null, index },
    ),
  };
}

/**
 * Where two tabs have changed the same passage at once, both versions stay.
 * @param {Head | undefined} head @param {Patch} patch @returns {Head}
 */
export function patched(head, { id, details, removed, added }) {
  const gone = new Set(removed);
  const order = (head?.order ?? []).filter((key) => !gone.has(key));
  const present = new Set(order);
  for (const { passage, after, index } of added) {
    if (!present.has(passage.key)) order.splice(after ? order.lastIndexOf(after) + 1 || index : 0, 0, passage.key);
  }
  const revision = (head?.revision ?? 0) + 1;
  return { id, revision, order, details: /** @type {Details} */ ({ ...head?.details, ...details }) };
}
