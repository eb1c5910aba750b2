// Names the selected code, above its details.

import { ask } from "./api.js";
import { el, fill } from "./dom.js";

/** @type {import("./types.js").Pane["create"]} */
export function selectionPane(root) {
  root.setAttribute("aria-live", "polite");
  return async ({ sel, range }) => {
    const { name, where, scope } = await ask("selection", { sel, range });
    const about = [where, scope].filter(Boolean).join("  ·  ");
    fill(root, el("div", { class: "selected" },
      el("h2", { title: name }, name), el("p", { class: "muted", title: about }, about)));
  };
}
