// Loads the rows of a tree in two steps: the means at once, and the maxima when the server has found them.

import { ask } from "./api.js";

/** @import { Rows } from "./types.js" */

/** In milliseconds. */
const headStart = 200;

/**
 * Returns a function that gives the best rows at hand.
 * @param {() => Promise<void>} improved is called when better ones have come
 */
export function createLoader(improved) {
  /** @type {WeakMap<Rows, Rows>} */
  const best = new WeakMap();
  // One at a time, so that slow answers never take up all of the browser's connections.
  let queue = Promise.resolve();
  let waiting = 0;

  /**
   * @param {"rows" | "search"} name
   * @param {Record<string, string | number>} parameters
   */
  return async (name, parameters) => {
    const rows = await ask(name, parameters);
    if (!rows.measured && !best.has(rows)) {
      best.set(rows, rows);
      // Finding maxima keeps the server busy, so the rest of the click goes first.
      if (waiting === 0) queue = new Promise((resume) => setTimeout(resume, headStart));
      waiting++;
      // After a failure the means stay, and the next question reports it.
      queue = queue.then(async () => {
        best.set(rows, await ask(name, { ...parameters, exact: 1 }).catch(() => rows));
        waiting--;
        if (waiting === 0) await improved().catch(() => {});
      });
    }
    return best.get(rows) ?? rows;
  };
}
