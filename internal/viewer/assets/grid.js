// Draws the lines of a tree as a table. Only those in view exist as elements.

import { bar, el, fill } from "./dom.js";
import { count, percent, quantity } from "./format.js";

/** @import { Row, Rows } from "./types.js" */

/**
 * A row or, without one, the place of those children of `parent` that are not shown.
 * @typedef {{row?: Row, parent: string, depth: number, open?: boolean, more?: number}} Line
 */

export const rowHeight = 24;
const headHeight = 27;
const indent = 12;

/** The columns that are also shown as a share of the total. */
const shared = ["inclusive", "exclusive"];

/**
 * @param {string} id
 * @param {(column: string) => void} sortBy
 */
export function createGrid(id, sortBy) {
  const head = el("div", { class: "row head", role: "row", "aria-rowindex": 1 });
  const body = el("div", { role: "rowgroup" });
  const element = el("div", { class: "grid", role: "treegrid", tabindex: 0, "aria-label": `${id} tree` }, head, body);
  /** @type {{lines: Line[], table: Rows, cursor: number}} */
  let shown = {
    lines: [], table: { caption: "", columns: [], total: 0, rows: [], more: 0, measured: true }, cursor: -1,
  };
  let heading = "";

  function paint() {
    const { lines, table, cursor } = shown;
    const first = Math.floor(element.scrollTop / rowHeight);
    const visible = lines.slice(first, first + Math.ceil(element.clientHeight / rowHeight) + 1);
    // Deep in a tree, indentation is squeezed so that names stay in view.
    const depths = visible.map((line) => line.depth);
    const room = Math.max(element.clientWidth - 700, 60);
    const margin = Math.max(0, Math.min(Math.min(...depths), Math.max(...depths) - Math.floor(room / indent)));
    const step = Math.min(indent, room / (Math.max(...depths) - margin || 1));
    fill(body, ...visible.map((line, i) => {
      const index = first + i;
      const row = el("div", {
        class: `row ${line.row?.kind ?? "more"}`, role: "row", id: `${id}-${index}`, "data-index": index,
        "aria-rowindex": index + 2, "aria-level": line.depth + 1, "aria-selected": String(index === cursor),
        "aria-expanded": line.open !== undefined && String(line.open),
      }, label(line, (line.depth - margin) * step), ...(line.row ? cells(line.row, table) : []));
      row.style.top = `${index * rowHeight}px`;
      return row;
    }));
    element.setAttribute("aria-activedescendant", cursor < 0 ? "" : `${id}-${cursor}`);
  }

  /**
   * @param {Line[]} lines
   * @param {Rows} table
   * @param {string} sort
   * @param {number} cursor the selected line, or -1
   * @param {boolean} reveal whether to scroll to it
   */
  function show(lines, table, sort, cursor, reveal) {
    shown = { lines, table, cursor };
    const wanted = JSON.stringify([table.columns, table.total > 0, sort]);
    if (heading !== wanted) {
      heading = wanted;
      const focused = /** @type {HTMLElement | null} */ (head.querySelector(":focus"))?.dataset.sort;
      fill(head, ...headers(table, sort, sortBy));
      /** @type {HTMLElement | null} */ (head.querySelector(`[data-sort="${focused}"]`))?.focus();
    }
    body.style.height = `${lines.length * rowHeight}px`;
    element.setAttribute("aria-rowcount", String(lines.length + 1));
    const view = element.clientHeight - headHeight;
    const above = element.scrollTop - cursor * rowHeight;
    const below = rowHeight - above - view;
    if (reveal && cursor >= 0 && Math.max(above, below) > 0) {
      const near = Math.max(above, below) <= rowHeight;
      element.scrollTop = near ? element.scrollTop + (above > 0 ? -above : below) : cursor * rowHeight - view / 2;
    }
    paint();
  }

  element.addEventListener("scroll", paint);
  new ResizeObserver(paint).observe(element);
  return { element, body, show };
}

/**
 * @param {Rows} table
 * @param {string} sort
 * @param {(column: string) => void} sortBy
 */
function headers(table, sort, sortBy) {
  const columns = [{ id: "name", title: "Code", help: "Sort by name" }, ...table.columns];
  return columns.flatMap(({ id, title, help }) => {
    const control = el("button", { type: "button", title: help, "data-sort": id }, title);
    control.addEventListener("click", () => sortBy(id));
    const direction = sort.replace("-", "") === id && (sort.startsWith("-") ? "ascending" : "descending");
    const kind = id === "name" ? "label" : `number${table.total > 0 && shared.includes(id) ? " share" : ""}`;
    const cell = el("div", { role: "columnheader", class: kind, "aria-sort": direction }, control);
    return id === "max" ? [cell, el("div", { role: "columnheader", class: "who" }, "Who has it")] : [cell];
  });
}

/**
 * @param {Line} line
 * @param {number} offset
 */
function label({ row, more }, offset) {
  const twist = el("span", { class: "twist" });
  twist.style.marginLeft = `${offset}px`;
  if (!row) {
    const text = more ? `${count(more, "more row")}…` : "Left out of this file";
    return el("div", { role: "gridcell", class: "label" }, twist, text);
  }
  // Where room is short the place gives way first, then the outer namespaces, and the name's own end last.
  const outer = /^(\w+::)+(?=\w+::)/.exec(row.name)?.[0] ?? "";
  return el("div", { role: "gridcell", class: "label", title: `${row.name}\n${row.where}` }, twist,
    outer && el("span", { class: "outer" }, outer), el("span", { class: "own" }, row.name.slice(outer.length)),
    el("small", {}, row.where));
}

/**
 * @param {Row} row
 * @param {Rows} table
 */
function cells(row, { columns, total }) {
  return columns.flatMap(({ id, unit }) => {
    const value = row.values[id];
    const pending = value === null && id === "max" && row.values.inclusive !== null;
    const text = pending ? "…" : value !== 0 && quantity(value, unit);
    const cell = el("div", { role: "gridcell", class: "number" }, text);
    if (total > 0 && shared.includes(id)) {
      cell.classList.add("share");
      if (value) cell.append(el("small", {}, percent(value / total).replace(">99.9", "100")));
      if (value && value / total >= 0.04) cell.append(bar(value / total));
    }
    if (id === "waste" && value) cell.classList.add("wasteful");
    return id === "max" ? [cell, el("div", { role: "gridcell", class: "who", title: row.who }, row.who)] : [cell];
  });
}
