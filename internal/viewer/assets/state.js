// The page's state, which lives in the URL's fragment so that links, reloading and Back all work.

const defaults = {
  pane: "verdict",
  /** the selected code, as the server names it; "" stands for the top finding */
  sel: "",
  metric: "",
  /** a column's id, after "-" if the smallest comes first */
  sort: "",
  search: "",
  /** what the flat view lists */
  by: "",
  /** the analysed stretch, as FROM-TO in seconds */
  range: "",
  /** the code at the top of the flame graph */
  zoom: "",
  /** what the timeline shows, as FROM_TO_FIRST_LAST */
  window: "",
  /** the Loops pane's choice, picture and zoom, as FROM_TO */
  loop: "",
  loopView: "",
  loopSpan: "",
  /** the same of the Tasks pane, and the part of the task graph */
  rank: "",
  taskView: "",
  taskSpan: "",
  open: "",
  /** the same of the Steps pane */
  step: "",
  stepView: "",
  stepSpan: "",
  order: "",
  path: "",
  fade: "",
  side: "",
  theme: "",
};

/** @typedef {typeof defaults} State */

/** @type {(() => void)[]} */
const listeners = [];

/** @returns {State} */
export function current() {
  const given = new URLSearchParams(location.hash.slice(1));
  const pairs = Object.entries(defaults).map(([key, value]) => [key, given.get(key) ?? value]);
  return Object.fromEntries(pairs);
}

/**
 * Changes the state. Small steps, like those of an arrow key, pass `replace` so that Back skips them.
 * @param {Partial<State>} changes
 * @param {boolean} [replace]
 */
export function go(changes, replace = false) {
  const pairs = Object.entries({ ...current(), ...changes });
  const changed = pairs.filter(([key, value]) => value !== defaults[/** @type {keyof State} */ (key)]);
  const fragment = new URLSearchParams(changed);
  if (String(fragment) === location.hash.slice(1)) return;
  history[replace ? "replaceState" : "pushState"](null, "", `#${fragment}`);
  notify();
}

/** @param {() => void} listener */
export function onChange(listener) {
  listeners.push(listener);
}

function notify() {
  for (const listener of listeners) listener();
}

addEventListener("popstate", notify);
