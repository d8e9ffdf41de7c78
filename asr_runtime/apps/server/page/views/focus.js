// Keeps the keyboard's focus somewhere useful, and clicks where they were aimed.

const DOUBLE_CLICK = 250; // Milliseconds, for a pointer whose clicks the browser does not count.

/** @type {Element | null} */
let focused = null;
/** @type {EventTarget | null} */
let clicked = null;
let decidedAt = -Infinity;

/** Whether what had the focus has been removed or hidden. A click on nothing is the user's own choice. */
export function isFocusLost() {
  const isLost =
    !!focused && !focused.checkVisibility() && [focused, document.body].includes(document.activeElement ?? focused);
  if (isLost) focused = null;
  return isLost;
}

document.addEventListener("focusin", () => (focused = document.activeElement));
// The buttons that act on the text leave the caret in it.
document.addEventListener("mousedown", (event) => {
  if (event.target instanceof Element && event.target.closest(":is(.tools, #text) button")) event.preventDefault();
});
document.addEventListener(
  "click",
  (event) => {
    const button = event.target instanceof Element ? event.target.closest("button") : null;
    // The second click of a double click lands on whatever button has come to lie there, or on the next doubt.
    const decides = event.detail > 0 && !!button?.closest("#decision");
    const isSecond = event.detail > 1 || (decides && event.timeStamp - decidedAt < DOUBLE_CLICK);
    const isStray = isSecond && (decides || button !== clicked);
    if (!isSecond) [clicked, decidedAt] = [button, decides ? event.timeStamp : -Infinity];
    if (!button || !(isStray || button.ariaDisabled)) return;
    event.stopPropagation();
    event.preventDefault();
  },
  true,
);
