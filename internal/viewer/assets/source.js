// The selected code's source lines, with their costs.

import { ask } from "./api.js";
import { bar, el, empty, fill } from "./dom.js";
import { percent, quantity } from "./format.js";

/** @import { Pane, SourceFile } from "./types.js" */

/** @type {Pane["create"]} */
export function sourcePane(root) {
  return async ({ sel, metric, range }) => {
    const source = await ask("source", { sel, metric, range });
    const heading = el("div", { class: "toolbar" },
      el("h3", {}, "Source"), el("span", { class: "muted" }, source.caption));
    if (source.files.length === 0) {
      fill(root, heading, empty("No source lines", source.remedy));
      return;
    }
    const listing = el("div", { class: "listing", tabindex: 0, role: "group", "aria-label": "Source lines" },
      ...source.files.flatMap((file) => lines(file, source.unit)));
    fill(root, heading, source.remedy && el("p", { class: "note" }, source.remedy), listing);
    const hottest = listing.querySelector(".hottest");
    if (hottest) {
      const offset = hottest.getBoundingClientRect().top - listing.getBoundingClientRect().top;
      listing.scrollTop = offset - listing.clientHeight / 2;
    }
  };
}

/**
 * @param {SourceFile} file
 * @param {string} unit
 */
function lines(file, unit) {
  const rows = file.lines.map((line, i) => {
    const kind = [line.hottest && "hottest", i > 0 && line.number > file.lines[i - 1].number + 1 && "gap"];
    const costs = line.value !== 0;
    return el("tr", { class: kind.filter(Boolean).join(" ") },
      el("td", { class: "cost number", title: costs && `${percent(line.share)} of the selected code` },
        costs && bar(line.share), costs && el("span", {}, quantity(line.value, unit))),
      el("td", { class: "muted number" }, String(line.number)),
      el("td", { class: line.text ? "code" : "code muted" }, line.text || line.calls));
  });
  return [el("div", { class: "file", title: file.path }, file.name), el("table", {}, ...rows)];
}
