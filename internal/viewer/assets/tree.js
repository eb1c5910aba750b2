// The top-down, bottom-up and flat trees: which rows are open, and how keys and clicks move among them.

import { Absent } from "./absent.js";
import { ask } from "./api.js";
import { button, clamp, el, fill, menu, onKeys } from "./dom.js";
import { count } from "./format.js";
import { createGrid, rowHeight } from "./grid.js";
import { createLoader } from "./loader.js";
import { offline } from "./recording.js";
import { current, go } from "./state.js";

/** @import { Line } from "./grid.js" */
/** @import { State } from "./state.js" */
/** @import { Pane, Row, Rows } from "./types.js" */

/** Rows are asked for so many at a time. */
const batch = 200;

/** @type {Pane["create"]} */
export function treePane(root, run, id) {
  root.style.setProperty("--who", `${Math.max(80, 12 + 7 * run.workers[run.workers.length - 1].length)}px`);
  const tree = new Tree(root, id);
  return (state) => tree.update(state);
}

class Tree {
  /** How many children are wanted of each open row. @type {Map<string, number>} */
  open = new Map();
  /** @type {Line[]} */
  lines = [];
  state = current();
  /** The row that stands for the selection. */
  cursor = "";
  located = "";
  draws = 0;
  /** The rows that lead to the cursor. @type {string[]} */
  path = [];
  sort = "";
  revealing = false;
  loader = createLoader(() => this.draw(false));

  /**
   * @param {HTMLElement} root
   * @param {string} id
   */
  constructor(root, id) {
    this.id = id;
    this.grid = createGrid(id, (column) => this.sortBy(column));
    this.search = el("input", {
      type: "search", placeholder: "Search (/)", "aria-label": "Search for code", spellcheck: "false",
    });
    this.by = menu("What to list", [["", "By function"], ["file", "By file"], ["module", "By module"]],
      (by) => go({ by }));
    this.status = el("span", { class: "muted", role: "status" });
    fill(root, el("div", { class: "toolbar" }, this.search, id === "flat" && this.by,
      button("hot", "Hot path", "Follow the costliest calls from the selected row (h)",
        () => this.guard(this.followHotPath())),
      button("collapse", "Collapse", "Close all rows", () => this.collapse()), this.status), this.grid.element);
    this.listen();
  }

  listen() {
    const page = () => Math.floor(this.grid.element.clientHeight / rowHeight) - 2;
    const endSearch = () => {
      go({ search: "" });
      this.grid.element.focus();
    };
    this.search.addEventListener("input", () => go({ search: this.search.value }, current().search !== ""));
    onKeys(this.search, { Escape: endSearch, Enter: () => this.move(0), ArrowDown: () => this.move(0) });
    onKeys(this.grid.element, {
      ArrowDown: () => this.move(this.index + 1),
      ArrowUp: () => this.move(this.index - 1),
      PageDown: () => this.move(this.index + page()),
      PageUp: () => this.move(this.index - page()),
      Home: () => this.move(0),
      End: () => this.move(Infinity),
      ArrowRight: () =>
        this.line?.open ? this.move(this.index + 1) : this.line?.open === false && this.activate(this.line),
      ArrowLeft: () =>
        this.line?.open ? this.activate(this.line) : this.line?.parent && this.select(this.line.parent, true),
      Enter: (event) =>
        event.target instanceof HTMLButtonElement ? event.target.click() : this.line && this.activate(this.line),
      Escape: endSearch,
    });
    // Not "click": rows are drawn anew between the two presses of a double click.
    this.grid.body.addEventListener("mousedown", (event) => {
      const target = /** @type {HTMLElement} */ (event.target);
      const line = this.lines[Number(target.closest(".row")?.getAttribute("data-index") ?? -1)];
      if (!line || event.button !== 0) return;
      event.preventDefault();
      this.grid.element.focus();
      if (!line.row || event.detail === 2 || (target.matches(".twist") && line.open !== undefined)) this.activate(line);
      else this.select(line.row.sel, false);
    });
  }

  get view() {
    return this.id === "flat" && this.state.by ? this.state.by : this.id;
  }

  get index() {
    return this.lines.findIndex((line) => line.row?.sel === this.cursor);
  }

  /** @returns {Line | undefined} */
  get line() {
    return this.lines[this.index];
  }

  /** @param {State} state */
  async update(state) {
    const resorted = state.sort !== this.state.sort || state.search !== this.state.search;
    const moved = state.sel !== this.state.sel;
    this.state = state;
    if (resorted) this.grid.element.scrollTop = 0;
    this.by.value = state.by;
    if (document.activeElement !== this.search || state.search === "") this.search.value = current().search;
    const place = JSON.stringify([this.view, state.sel, state.range, state.search]);
    const elsewhere = place !== this.located;
    if (elsewhere) {
      const { path } = await ask("locate", { view: this.view, sel: state.sel, range: state.range });
      this.located = place;
      this.reveal(path);
    }
    // A list of functions opens at its top, unless the user has selected something.
    await this.draw((elsewhere || moved) && (state.sel !== "" || this.id === "top-down"));
  }

  /** @param {string[]} path rows from the top down */
  reveal(path) {
    for (const sel of path.slice(0, -1)) this.open.set(sel, this.open.get(sel) ?? batch);
    this.path = path;
    this.cursor = path.at(-1) ?? this.state.sel;
  }

  /** @param {boolean} reveal whether to scroll to the cursor */
  async draw(reveal) {
    const turn = ++this.draws;
    const { search, metric, range } = this.state;
    const sort = this.state.sort || (this.id === "top-down" ? "inclusive" : "exclusive");
    const query = { view: this.view, metric, range, sort };
    // All levels on the way to the selection at once, since each round trip over ssh is slow.
    if (!search) {
      this.path.forEach((sel, depth) => this.open.has(sel) && this.children(sel, depth, query).catch(() => {}));
    }
    const [limit, keep] = [this.open.get("") ?? batch, this.path[0] ?? ""];
    const table = await this.loader(search ? "search" : "rows", { ...query, search, limit, keep });
    const lines = await this.unfold(table, "", 0, query);
    this.revealing ||= reveal;
    if (turn !== this.draws) return;
    this.lines = lines;
    this.sort = sort;
    const found = table.rows.length + table.more;
    const results = found ? `${count(found, "result")}; Enter shows one in the tree` : "Nothing has that name";
    this.status.textContent = search ? results : table.caption;
    this.grid.show(lines, table, sort, this.index, this.revealing);
    this.revealing = false;
  }

  /**
   * Loads an open row's children. The one on the way to the selection comes however small it is.
   * @param {string} sel
   * @param {number} depth
   * @param {Record<string, string>} query
   */
  children(sel, depth, query) {
    const keep = (this.path[depth] === sel && this.path[depth + 1]) || "";
    return this.loader("rows", { ...query, sel, limit: this.open.get(sel) ?? batch, keep });
  }

  /**
   * Lists some rows with all that is open below them.
   * @param {Rows} table
   * @param {string} parent
   * @param {number} depth
   * @param {Record<string, string>} query
   * @returns {Promise<Line[]>}
   */
  async unfold(table, parent, depth, query) {
    const lines = await Promise.all(sorted(table.rows, query.sort).map(async (row) => {
      if (row.leaf || this.state.search) return [{ row, parent, depth }];
      if (!this.open.has(row.sel)) return [{ row, parent, depth, open: false }];
      const below = await this.children(row.sel, depth, query).then(
        (children) => this.unfold(children, row.sel, depth + 1, query),
        (error) => (error instanceof Absent ? [{ parent: row.sel, depth: depth + 1 }] : Promise.reject(error)));
      return [{ row, parent, depth, open: true }, ...below];
    }));
    return [...lines.flat(), ...(table.more > 0 ? [{ parent, depth, more: offline ? 0 : table.more }] : [])];
  }

  /** @param {Promise<void>} work whose failure is shown in the toolbar */
  async guard(work) {
    this.grid.element.setAttribute("aria-busy", "true");
    await work.catch((error) => (this.status.textContent = error.message));
    this.grid.element.removeAttribute("aria-busy");
  }

  /**
   * @param {string} sel
   * @param {boolean} byKey
   */
  select(sel, byKey) {
    this.cursor = sel;
    this.located = JSON.stringify([this.view, sel, this.state.range, this.state.search]);
    go({ sel }, byKey);
  }

  /** @param {number} index */
  move(index) {
    const step = index < this.index ? -1 : 1;
    let at = clamp(index, 0, this.lines.length - 1);
    if (!this.lines[at]?.row && this.lines[at]?.more) this.activate(this.lines[at]);
    while (this.lines[at] && !this.lines[at].row) at += step;
    const row = this.lines[at]?.row ?? this.lines.findLast((line) => line.row)?.row;
    this.grid.element.focus();
    this.revealing = true;
    if (row) this.select(row.sel, true);
  }

  /** Opens or closes a row, loads more, or leaves a search for the row's place. @param {Line} line */
  activate({ row, parent, open }) {
    if (row && this.state.search) {
      go({ sel: row.sel, search: "" });
      return;
    }
    if (!row) this.open.set(parent, 4 * (this.open.get(parent) ?? batch));
    else if (open) this.open.delete(row.sel);
    else this.open.set(row.sel, batch);
    this.guard(this.draw(false));
  }

  collapse() {
    this.open.clear();
    this.guard(this.draw(false));
  }

  /** @param {string} column */
  sortBy(column) {
    const first = column === "name" ? "-name" : column;
    const reversed = column === "name" ? "name" : `-${column}`;
    go({ sort: this.sort === first ? reversed : first }, true);
  }

  /** Starts at the selected row if the user chose one that is in view, and otherwise at the top. */
  async followHotPath() {
    const { metric, range, sel } = current();
    const from = sel && this.line && this.line.open !== undefined ? this.cursor : "";
    const { path } = await ask("hot", { view: this.view, sel: from, metric, range, sort: this.sort });
    if (path.length === 0) return;
    this.reveal(path);
    this.open.set(this.cursor, batch);
    this.grid.element.focus();
    go({ sel: this.cursor, search: "" });
    await this.draw(true);
  }
}

/**
 * The server sorts to choose the rows; an offline file has them in one order only.
 * @param {Row[]} rows
 * @param {string} sort
 */
function sorted(rows, sort) {
  if (!offline) return rows;
  const column = sort.replace("-", "");
  const sign = sort.startsWith("-") ? 1 : -1;
  if (column === "name") return rows.toSorted((a, b) => sign * a.name.localeCompare(b.name));
  return rows.toSorted((a, b) => sign * ((a.values[column] ?? 0) - (b.values[column] ?? 0)));
}
