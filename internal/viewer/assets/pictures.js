// The Loops, Tasks and Steps panes: choosing a picture, zooming, and opening parts of the task graph.

import { Absent } from "./absent.js";
import { ask } from "./api.js";
import { hideTip, showTip } from "./canvas.js";
import { Drawing } from "./diagram.js";
import { button, clamp, el, empty, fill, menu, onKeys, swatch } from "./dom.js";
import { offline } from "./recording.js";
import { current, go } from "./state.js";

/** @import { State } from "./state.js" */
/** @import { Diagram, Group, Pane } from "./types.js" */

const pictures = {
  loops: [["chunks", "Chunks", "Which thread ran which iterations when"],
    ["iterations", "Cost by iteration", "Which iterations are dear"]],
  tasks: [["tasks", "Running and ready", "Whether the program or the scheduler starves the threads"],
    ["steals", "Steals", "Who took what from whom"], ["graph", "Graph", "The task graph against time"]],
  steps: [["steps", "Waste per step", "What each step takes, and what it loses"]],
};

/**
 * The parts of the state that are each pane's own.
 * @type {Record<keyof typeof pictures, Record<"of" | "kind" | "span", keyof State>>}
 */
const stateKeys = {
  loops: { of: "loop", kind: "loopView", span: "loopSpan" },
  tasks: { of: "rank", kind: "taskView", span: "taskSpan" },
  steps: { of: "step", kind: "stepView", span: "stepSpan" },
};

/** Pixels: a shorter drag is a click. */
const leastDrag = 5;

/** @type {Pane["create"]} */
export function picturesPane(root, _run, id) {
  const pane = new Pictures(root, /** @type {keyof typeof pictures} */ (id));
  return (state) => pane.update(state);
}

/** @param {Group} group */
function legendEntry({ name, colour, form }) {
  const thin = form === "line" || form === "arrow";
  return name && swatch(thin ? `linear-gradient(transparent 40%, ${colour} 40% 60%, transparent 60%)` : colour, name);
}

class Pictures {
  /** @type {Drawing | undefined} */
  drawing;
  /** What can be zoomed out to. */
  whole = [0, 1];
  /** The parts of the graph that led to this one. @type {string[]} */
  trail = [];

  /**
   * @param {HTMLElement} root
   * @param {keyof typeof pictures} id
   */
  constructor(root, id) {
    this.id = id;
    this.keys = stateKeys[id];
    this.menu = menu(id === "loops" ? "Loop" : "Rank", [], (key) => this.change({ [this.keys.of]: key }, ""));
    this.kinds = pictures[id].map(([kind, label, hint], i) =>
      button(kind, label, hint, () => this.change({ [this.keys.kind]: i ? kind : "" }, current().open)));
    this.up = button("up", "Up", "Back to the larger part of the graph (Esc)", () => this.leave());
    this.select = button("select", "Select its code", "Show the loop in the details and the other panes",
      () => go({ sel: this.select.value }));
    this.heading = el("div", { class: "caption" });
    this.legend = el("div", { class: "toolbar legend" });
    this.canvas = el("canvas", { class: "timeline", tabindex: 0, role: "application" });
    this.absent = el("div", { class: "content", hidden: "" });
    this.note = el("p", { class: "note" });
    const toolbar = el("div", { class: "toolbar choices" },
      this.menu, ...this.kinds, this.select, el("span", { class: "grow" }), this.up,
      button("in", "+", "Zoom in (+)", () => this.move(0.5, 0)),
      button("out", "−", "Zoom out (-)", () => this.move(2, 0)),
      button("reset", "Show all", "Zoom out fully (0)", () => this.look(this.whole)));
    fill(root, toolbar, this.heading, this.legend, this.canvas, this.absent, this.note);
    onKeys(this.canvas, {
      "+": () => this.move(0.5, 0), "=": () => this.move(0.5, 0), "-": () => this.move(2, 0),
      0: () => this.look(this.whole),
      ArrowLeft: () => this.move(1, -0.25), ArrowRight: () => this.move(1, 0.25), Escape: () => this.leave(),
    });
    this.canvas.addEventListener("pointerdown", (event) => event.button === 0 && this.drag(event));
    this.canvas.addEventListener("pointermove", (event) => event.buttons === 0 && this.describe(event));
    this.canvas.addEventListener("pointerleave", hideTip);
  }

  /**
   * Goes to another picture, which starts without a zoom.
   * @param {Partial<State>} changes
   * @param {string} open
   */
  change(changes, open) {
    go({ ...changes, [this.keys.span]: "", ...(this.id === "tasks" && { open }) });
  }

  leave() {
    if (!this.up.hidden) this.change({}, this.trail.at(-2) ?? "");
  }

  /** @param {State} state */
  async update(state) {
    const { choices } = await ask(this.id);
    const choice = choices.find(({ key }) => key === state[this.keys.of]) ?? choices[0];
    const [kind] = pictures[this.id].find(([name]) => name === state[this.keys.kind]) ?? pictures[this.id][0];
    const open = kind === "graph" ? state.open : "";
    this.trail = [...this.trail.filter((part) => open.startsWith(`${part}/`)), open];
    if (this.menu.length === 0) {
      for (const { key, name } of choices) this.menu.append(el("option", { value: key }, name));
    }
    this.menu.value = choice.key;
    this.menu.hidden = choices.length === 1;
    this.select.value = choice.sel;
    this.select.hidden = !choice.sel;
    this.up.hidden = !open;
    for (const b of this.kinds) b.setAttribute("aria-pressed", String(b.dataset.action === kind));
    const span = state[this.keys.span];
    const diagram = await ask("diagram", { kind, of: choice.key, open, window: span }).catch((error) => {
      if (!(error instanceof Absent)) throw error;
      fill(this.absent, empty(error.title, error.message)); // the toolbar stays, to lead elsewhere
    });
    this.absent.hidden = Boolean(diagram);
    for (const part of [this.heading, this.legend, this.canvas, this.note]) part.hidden = !diagram;
    if (diagram) this.show(diagram, choice.facts, span, kind === "graph");
  }

  /**
   * @param {Diagram} diagram
   * @param {string[]} facts
   * @param {string} span
   * @param {boolean} opens
   */
  show(diagram, facts, span, opens) {
    fill(this.heading, el("h3", { title: diagram.title }, diagram.title), el("p", { class: "muted" }, diagram.subtitle),
      ...facts.map((fact, i) => el("p", { class: i ? "fact" : "muted", title: fact }, fact)));
    fill(this.legend, ...diagram.groups.map(legendEntry));
    const expand = opens ? " Click a row of several tasks to expand it." : "";
    this.note.textContent = `${diagram.note} Drag to zoom.${expand}`;
    this.canvas.setAttribute("aria-label", `${diagram.title}. Plus and minus zoom, arrow keys pan.`);
    const drawn = [diagram.x.min, diagram.x.max];
    const [from, to] = span.split("_").map(Number);
    this.whole = offline ? drawn : diagram.whole;
    this.drawing = new Drawing(this.canvas, diagram, offline && from < to ? [from, to] : drawn);
  }

  /** @param {number[]} view */
  look([from, to]) {
    const [first, last] = this.whole;
    const length = clamp(to - from, Math.min(this.drawing?.diagram.x.unit ? 1e-7 : 4, last - first), last - first);
    const start = clamp(from, first, last - length);
    go({ [this.keys.span]: `${start}_${start + length}` }, current()[this.keys.span] !== "");
  }

  /**
   * @param {number} factor by which the view grows
   * @param {number} shift as a share of the view
   */
  move(factor, shift) {
    if (!this.drawing) return;
    const { from, to } = this.drawing;
    const middle = (from + to) / 2 + shift * (to - from);
    this.look([middle - (factor * (to - from)) / 2, middle + (factor * (to - from)) / 2]);
  }

  /** @param {PointerEvent} start */
  drag(start) {
    const { canvas, drawing } = this;
    if (!drawing) return;
    const origin = start.offsetX;
    const plain = drawing.pen.getImageData(0, 0, canvas.width, canvas.height);
    canvas.setPointerCapture(start.pointerId);
    canvas.onpointermove = ({ offsetX }) => {
      drawing.pen.putImageData(plain, 0, 0);
      drawing.pen.fillStyle = "#8884";
      drawing.pen.fillRect(origin, drawing.area.top, offsetX - origin, drawing.area.height);
    };
    canvas.onpointerup = canvas.onpointercancel = ({ type, offsetX, offsetY }) => {
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      drawing.pen.putImageData(plain, 0, 0);
      const open = drawing.at(offsetX, offsetY)?.open;
      if (type === "pointercancel") return;
      const ends = [origin, offsetX].map((x) => drawing.valueAt(x)).sort((a, b) => a - b);
      if (Math.abs(offsetX - origin) >= leastDrag) this.look(ends);
      else if (open) this.change({}, open);
    };
  }

  /** @param {PointerEvent} event */
  describe(event) {
    const found = this.drawing?.at(event.offsetX, event.offsetY);
    this.canvas.style.cursor = found?.open ? "pointer" : "";
    if (found) showTip(event, ...found.tip, found.open && "Click to expand");
    else hideTip();
  }
}
