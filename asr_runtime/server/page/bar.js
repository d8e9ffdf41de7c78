// What is happening and what went wrong, in a bar that is always in view.

const $ = (id) => document.getElementById(id);

export const bar = {
  say(status) {
    $("status").textContent = status;
  },

  complain({ message }, subject) {
    const line = subject ? `${subject}: ${message}` : message.replace(/^./, (first) => first.toUpperCase());
    const lines = new Set([...$("problem").textContent.split("\n"), line]);
    $("problem").textContent = [...lines].filter(Boolean).join("\n");
  },

  clear() {
    $("problem").textContent = "";
  },

  // From 0 to 1, null while it is unknown, and undefined for none.
  progress(share) {
    $("progress").hidden = share === undefined;
    if (share) $("progress").value = share;
    else $("progress").removeAttribute("value");
  },
};

export function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom >= 0 && top <= innerHeight;
}

export function reveal(element) {
  element.style.scrollMarginBottom = `${$("bar").offsetHeight + 48}px`;
  element.scrollIntoView({ block: "nearest" });
}
