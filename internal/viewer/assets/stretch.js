// The banner that follows the analysis of a stretch of the run, and leads back to the whole.

import { ask } from "./api.js";
import { button, el } from "./dom.js";
import { instant } from "./format.js";
import { current, go } from "./state.js";

/** @param {string} range */
export function bounds(range) {
  const [from, to] = range.split("-").map(Number);
  return { from, to };
}

export function createStretch() {
  const text = el("span");
  const progress = el("progress", { max: 1, "aria-label": "Progress of the analysis" });
  const back = button("whole", "", "Back to the whole run (w)", () => go({ range: "" }));
  const element = el("div", { class: "banner", role: "status", hidden: "" },
    text, progress, el("span", { class: "grow" }), back);
  let analysed = "";

  /**
   * Waits until a range is analysed, and returns false if it cannot be or is no longer wanted.
   * @param {string} range
   */
  async function prepare(range) {
    element.hidden = range === "";
    if (range === "" || range === analysed) return true;
    const { from, to } = bounds(range);
    const words = `${instant(from, (to - from) / 100)} to ${instant(to, (to - from) / 100)}`;
    text.textContent = `Analysing ${words}…`;
    progress.value = 0;
    progress.hidden = false;
    back.textContent = "Cancel";
    analysed = "";
    try {
      for (;;) {
        const status = await ask("analyse", { range }); // which waits a moment if it is not ready
        if (current().range !== range) {
          await ask("cancel", { range });
          return false;
        }
        if (status.ready) break;
        text.textContent = status.queued ? `Waiting for an earlier analysis, before ${words}…` : `Analysing ${words}…`;
        progress.value = status.done;
      }
      const { headline } = await ask("verdict", { range });
      text.textContent = `Showing only ${words}. ${headline}.`;
      analysed = range;
    } catch (error) {
      text.textContent = `This stretch cannot be analysed. ${/** @type {Error} */ (error).message}`;
    }
    progress.hidden = true;
    back.textContent = "Back to the whole run";
    return analysed === range;
  }

  return { element, prepare };
}
