// Builds elements. Strings become text nodes, so no name can become markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Makes an element. An attribute that is false or undefined is left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | false | undefined>} [attributes]
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * Replaces what an element holds.
 * @param {Element} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/**
 * @param {string} name the button's data-action
 * @param {string} label
 * @param {string} hint
 * @param {() => void} action
 */
export function button(name, label, hint, action) {
  const element = el("button", { type: "button", title: hint, "data-action": name }, label);
  element.addEventListener("click", action);
  return element;
}

/**
 * Makes a menu of pairs of a value and its label.
 * @param {string} label
 * @param {string[][]} choices
 * @param {(value: string) => void} choose
 */
export function menu(label, choices, choose) {
  const options = choices.map(([value, text]) => el("option", { value }, text));
  const element = el("select", { "aria-label": label, title: label }, ...options);
  element.addEventListener("change", () => choose(element.value));
  return element;
}

/**
 * Says why there is nothing to see, and what to do about it.
 * @param {string} title
 * @param {string} [remedy]
 */
export function empty(title, remedy) {
  return el("div", { class: "empty", role: "status" }, el("strong", {}, title), remedy && el("p", {}, remedy));
}

/**
 * Makes a bar that is filled to a share of its width.
 * @param {number} share
 * @param {string} [kind]
 */
export function bar(share, kind = "") {
  const filled = el("i");
  filled.style.width = `${100 * clamp(share || 0, 0, 1)}%`;
  return el("span", { class: `bar ${kind}`, "aria-hidden": "true" }, filled);
}

/**
 * Makes one entry of a legend.
 * @param {string} background
 * @param {string} label
 */
export function swatch(background, label) {
  const patch = el("i");
  patch.style.background = background;
  return el("span", { class: "swatch" }, patch, label);
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/**
 * Lets an element take some keys, by their names.
 * @param {HTMLElement | Document} element
 * @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
export function onKeys(element, actions) {
  element.addEventListener("keydown", (plain) => {
    const event = /** @type {KeyboardEvent} */ (plain);
    const typing = event.target !== element && /** @type {Element} */ (event.target).matches("input, select, dialog *");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    actions[event.key](event);
  });
}
