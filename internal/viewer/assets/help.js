// The overlay that lists the keys.

import { button, el } from "./dom.js";

const sections = {
  Everywhere: [
    ["1 – 9, c", "go to a pane"],
    ["n, p", "next or previous finding"],
    ["/", "search a tree"],
    ["h", "follow the hot path"],
    ["d", "show or hide the details"],
    ["t", "light or dark"],
    ["w", "back to the whole run"],
    ["?", "this help"],
  ],
  "Trees and the flame graph": [
    ["↑ ↓ ← →", "move, open and close"],
    ["Home, End", "first or last row"],
    ["Enter", "open, or zoom in"],
    ["Esc", "end a search, or zoom out"],
  ],
  Timeline: [
    ["drag", "analyse that stretch"],
    ["a", "analyse what is in view"],
    ["wheel, + −", "zoom in time"],
    ["Shift+wheel, ] [", "zoom in workers"],
    ["Shift+drag, arrows", "pan"],
    ["0", "show everything"],
  ],
  "Loops, tasks and steps": [
    ["drag, + −", "zoom"],
    ["← →", "pan"],
    ["0", "show everything"],
    ["click, Esc", "expand a row of the graph, or go up"],
  ],
};

/** Adds the overlay to the page, and returns it. */
export function createHelp() {
  const lists = Object.entries(sections).map(([title, rows]) =>
    el("section", {}, el("h3", {}, title),
      el("dl", {}, ...rows.flatMap(([key, what]) => [el("dt", {}, el("kbd", {}, key)), el("dd", {}, what)]))));
  const dialog = el("dialog", { class: "help", "aria-label": "Keys" },
    el("div", { class: "spread" }, el("h2", {}, "Keys"), button("close", "Close", "Close (Esc)", () => dialog.close())),
    el("div", { class: "columns" }, ...lists));
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  return document.body.appendChild(dialog);
}
