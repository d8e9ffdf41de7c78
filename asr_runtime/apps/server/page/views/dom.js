// Small helpers for the page's elements. Text only ever goes in as text, never as HTML.

/** @template {HTMLElement} T @param {string} id @param {new () => T} kind */
export function part(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new TypeError(`index.html has no ${kind.name} #${id}`);
  return found;
}

/** @param {string} id */
export const $ = (id) => part(id, HTMLElement);

/** @param {string} id */
export const field = (id) => part(id, HTMLInputElement);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * Only if it differs, so that a screen reader does not say it again.
 * @param {Element} element @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Unlike `disabled`, this lets a button keep the focus.
 * @param {HTMLElement} element @param {unknown} isEnabled
 */
export function enable(element, isEnabled) {
  element.ariaDisabled = isEnabled ? null : "true";
}

/**
 * The choice that the user has made stays, if it can.
 * @param {HTMLSelectElement} select @param {string[][]} choices @param {string} usual
 */
export function offer(select, choices, usual) {
  const chosen = select.value;
  const values = choices.map(([value]) => value);
  if (String(values) === String([...select.options].map(({ value }) => value))) return;
  select.replaceChildren(...choices.map(([value, name]) => new Option(name, value)));
  select.value = values.includes(chosen) ? chosen : usual;
}

/** As 1:05 or 2:01:05. @param {number} seconds */
export function clock(seconds) {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  /** @param {number} number */
  const padded = (number) => String(Math.floor(number)).padStart(2, "0");
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(seconds % 60)}`;
}

/** @param {number} count @param {string} one @param {string} many */
export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
