// Keeps a pane up to date: one update at a time, the latest state last, and failures shown in its place.

import { Absent } from "./absent.js";
import { el, empty, fill } from "./dom.js";

/** @import { State } from "./state.js" */
/** @import { Pane, Run } from "./types.js" */

/**
 * @param {Pane} pane
 * @param {Run} run
 */
export function mount(pane, run) {
  const content = el("div", { class: "content" });
  const failure = el("div", { class: "content", hidden: "" });
  const element = el("section", { class: "pane", id: `pane-${pane.id}` }, content, failure);
  const update = pane.create(content, run, pane.id);
  let shown = "";
  let wanted = "";
  let queue = Promise.resolve();

  /** @param {State} state */
  async function attempt(state) {
    element.setAttribute("aria-busy", "true");
    content.hidden = false;
    failure.hidden = true;
    try {
      await update(state);
    } catch (error) {
      shown = "";
      const title = error instanceof Absent ? error.title : "This cannot be shown";
      fill(failure, empty(title, /** @type {Error} */ (error).message));
      content.hidden = true;
      failure.hidden = false;
      if (error instanceof TypeError) reportError(error);
    }
    element.removeAttribute("aria-busy");
  }

  /**
   * Shows a state, unless a newer one has come by the time that the pane is free.
   * @param {State} state
   * @param {string} looks changes with the theme
   */
  function show(state, looks) {
    const frame = pane.draws ? [looks, element.clientWidth, innerHeight] : [];
    const key = JSON.stringify([state.range, frame, pane.watches.map((name) => state[name])]);
    wanted = key;
    queue = queue.then(() => {
      if (key !== wanted || key === shown) return;
      shown = key;
      return attempt(state);
    });
    return queue;
  }

  return { pane, element, show };
}
