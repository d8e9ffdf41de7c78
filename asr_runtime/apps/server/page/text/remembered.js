// Passages never change, so what is worked out from one holds for as long as it lasts.

/** @template {object} Key, Value @param {(key: Key) => Value} compute @returns {(key: Key) => Value} */
export function remembered(compute) {
  const known = new WeakMap();
  return (key) => known.get(key) ?? known.set(key, compute(key)).get(key);
}
