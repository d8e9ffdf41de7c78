// localStorage and sessionStorage, which a browser may forbid or fill.

/**
 * Null where it fails.
 * @template T @param {() => T} action
 */
export function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

/**
 * The keys and values in localStorage that begin so, in order.
 * @param {string} prefix @returns {[string, any][]}
 */
export function entries(prefix) {
  const keys = (attempt(() => Object.keys(localStorage)) ?? []).filter((key) => key.startsWith(prefix));
  return keys.sort().map((key) => [key, attempt(() => JSON.parse(localStorage[key]))]);
}
