// The timeline: zooming and panning in time and workers, pointing, and choosing a stretch to analyse.

import { ask } from "./api.js";
import { hideTip, showTip } from "./canvas.js";
import { button, clamp, el, empty, fill, onKeys, swatch } from "./dom.js";
import { decimal, instant, percent, seconds } from "./format.js";
import { Picture } from "./raster.js";
import { offline } from "./recording.js";
import { current, go } from "./state.js";
import { bounds } from "./stretch.js";

/** @import { View } from "./raster.js" */
/** @import { State } from "./state.js" */
/** @import { Pane, Raster, Run } from "./types.js" */

/** Less than a sample, in seconds. */
const shortest = 0.001;
/** Pixels: a shorter drag is a click, and a row is at least this high. */
const leastDrag = 5;
const leastRow = 8;
/** Milliseconds without a gesture, after which the view is kept and drawn sharply. */
const settling = 120;
const prefetchAfter = 1000;

/** @type {Pane["create"]} */
export function timelinePane(root, run) {
  if (!run.traced) {
    const remedy = run.unordered
      ? "This input does not tell the order of events; measure with hpcimb run."
      : "Measure and merge without --no-traces.";
    fill(root, empty("No traces", `A timeline needs them. ${remedy}`));
    return async () => {};
  }
  const timeline = new Timeline(root, run);
  // Long traces take a moment to bin, which can pass while the verdict is read.
  setTimeout(() => current().range === "" && timeline.load(current()), prefetchAfter);
  return (state) => timeline.update(state);
}

class Timeline {
  /** @type {Picture | undefined} */
  picture;
  /** The stretch that is being dragged out. @type {{from: number, to: number} | undefined} */
  dragged;
  timer = 0;
  /** @type {{key: string, raster: Promise<Raster>} | undefined} */
  loaded;

  /**
   * @param {HTMLElement} root
   * @param {Run} run
   */
  constructor(root, run) {
    this.run = run;
    /** @type {View} */
    this.view = this.whole = { from: 0, to: run.elapsed, first: 0, last: run.workers.length };
    this.canvas = el("canvas", {
      class: "timeline", tabindex: 0, role: "application",
      "aria-label": "Timeline. Plus and minus zoom, arrow keys pan.",
    });
    this.legend = el("div", { class: "toolbar legend" });
    this.note = el("p", { class: "note" });
    this.path = button("path", "Critical path", "Show who set the pace when",
      () => go({ path: current().path ? "" : "off" }, true));
    this.fade = button("fade", "Highlight selection", "Fade all but the selected code", () => this.toggleFade());
    const toolbar = el("div", { class: "toolbar" },
      button("in", "+", "Zoom in (+)", () => this.zoomTime(0.5, 0.5)),
      button("out", "−", "Zoom out (-)", () => this.zoomTime(2, 0.5)),
      button("reset", "Show all", "Show the whole run (0)", () => this.look(this.whole)), this.path, this.fade,
      !offline && button("analyse", "Analyse this view", "Analyse the stretch in view (a)",
        () => this.analyse(this.view)));
    fill(root, toolbar, this.legend, this.canvas, this.note);
    this.listen();
  }

  listen() {
    const { canvas } = this;
    onKeys(canvas, {
      "+": () => this.zoomTime(0.5, 0.5),
      "=": () => this.zoomTime(0.5, 0.5),
      "-": () => this.zoomTime(2, 0.5),
      "]": () => this.zoomWorkers(0.5, 0.5),
      "[": () => this.zoomWorkers(2, 0.5),
      0: () => this.look(this.whole),
      a: () => this.analyse(this.view),
      ArrowLeft: () => this.pan(this.view, -0.2, 0),
      ArrowRight: () => this.pan(this.view, 0.2, 0),
      ArrowUp: () => this.pan(this.view, 0, -0.5),
      ArrowDown: () => this.pan(this.view, 0, 0.5),
    });
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const { x, y } = this.shares(event);
      const factor = Math.exp(clamp((event.deltaY || event.deltaX) * (event.deltaMode ? 30 : 1), -200, 200) / 300);
      const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
      if (event.shiftKey) this.zoomWorkers(factor, y);
      else if (sideways) this.pan(this.view, event.deltaX / canvas.clientWidth, 0);
      else this.zoomTime(factor, x);
    }, { passive: false });
    canvas.addEventListener("pointerdown", (event) => event.button < 2 && this.drag(event));
    canvas.addEventListener("pointermove", (event) => event.buttons === 0 && this.describe(event));
    canvas.addEventListener("pointerleave", hideTip);
  }

  /** @param {State} state */
  viewOf(state) {
    const [from, to, first, last] = state.window.split("_").map(Number);
    return [from, to, first, last].every(Number.isFinite) ? this.confine({ from, to, first, last }) : this.whole;
  }

  /** Returns the raster for a state, and keeps the last. @param {State} state */
  load(state) {
    const parameters = {
      window: this.words(this.viewOf(state)), sel: state.fade ? "" : state.sel, range: state.range,
      columns: clamp(Math.round((this.canvas.closest("main")?.clientWidth ?? 0) / 100) * 100 - 100, 100, 2000),
      rows: clamp(Math.floor((innerHeight - 220) / leastRow), 8, 128),
    };
    const key = JSON.stringify(parameters);
    if (this.loaded?.key !== key) {
      this.loaded = { key, raster: ask("timeline", parameters) };
      this.loaded.raster.catch(() => (this.loaded = undefined));
    }
    return this.loaded.raster;
  }

  /** @param {State} state */
  async update(state) {
    const { sel, path, fade } = state;
    const asked = this.viewOf(state);
    if (!this.timer) this.view = asked;
    this.draw();
    const raster = await this.load(state);
    this.picture = new Picture(raster, this.run, raster.marked);
    this.path.setAttribute("aria-pressed", String(!path));
    this.fade.setAttribute("aria-pressed", String(raster.marked));
    fill(this.legend, ...raster.activities.filter((a) => a.seen).map(({ name, colour }) => swatch(colour, name)),
      !path && swatch("linear-gradient(#fff 35%, #111 35% 65%, #fff 65%)", raster.pathName));
    const rows = raster.workers.filter((worker) => worker >= asked.first && worker < asked.last).length;
    const workers = asked.last - asked.first;
    this.note.textContent = [
      rows < workers && `Showing ${rows} of ${decimal(workers)} workers: ` +
        "those of the findings and the critical path, and others spread evenly.",
      offline && sel && !fade && !raster.marked && "This file highlights only the first findings.",
      offline ? "Drag to zoom; this file has one level of detail." : "Drag to analyse a stretch.",
      "The wheel zooms, with Shift in workers. Shift+drag pans.",
    ].filter(Boolean).join(" ");
    this.draw();
  }

  /** Nothing fades until the user selects something, so this selects what is selected by default. */
  async toggleFade() {
    const { sel, range } = current();
    const { path } = await ask("locate", { view: "top-down", sel, range });
    go({ sel: sel || (path.at(-1) ?? ""), fade: this.picture?.raster.marked ? "off" : "" }, true);
  }

  draw() {
    const { range, path } = current();
    const stretch = this.dragged ?? (range ? bounds(range) : undefined);
    this.picture?.draw(this.canvas, this.view, { path: !path, stretch });
  }

  /** @param {View} view */
  words({ from, to, first, last }) {
    const all = from === 0 && to >= this.whole.to && last - first === this.whole.last;
    return all ? "" : `${Number(from.toFixed(6))}_${Number(to.toFixed(6))}_${first}_${last}`;
  }

  /** @param {View} view */
  confine(view) {
    const length = Math.min(Math.max(view.to - view.from, shortest), this.whole.to);
    const rows = clamp(Math.round(view.last - view.first), 1, this.whole.last);
    const from = clamp(view.from, 0, this.whole.to - length);
    const first = clamp(Math.round(view.first), 0, this.whole.last - rows);
    return { from, to: from + length, first, last: first + rows };
  }

  /**
   * Shows a view at once, from the raster at hand, and asks for a sharp one when the gestures end.
   * @param {View} view
   */
  look(view) {
    this.view = this.confine(view);
    hideTip();
    this.draw();
    clearTimeout(this.timer);
    this.canvas.setAttribute("aria-busy", "true");
    this.timer = setTimeout(() => {
      this.timer = 0;
      go({ window: this.words(this.view) }, current().window !== "");
      this.canvas.removeAttribute("aria-busy");
    }, settling);
  }

  /**
   * @param {number} factor
   * @param {number} pivot the share of the width that stays in place
   */
  zoomTime(factor, pivot) {
    const length = this.view.to - this.view.from;
    const wanted = Math.max(length * factor, shortest);
    const from = this.view.from + pivot * (length - wanted);
    this.look({ ...this.view, from, to: from + wanted });
  }

  /**
   * @param {number} factor
   * @param {number} pivot the share of the height that stays in place
   */
  zoomWorkers(factor, pivot) {
    const rows = this.view.last - this.view.first;
    const wanted = Math.max(1, (factor < 1 ? Math.floor : Math.ceil)(rows * factor));
    // Rows are not evenly spread over the workers, so it is the worker at the pivot that stays.
    const shown = this.picture?.rows ?? [];
    const row = shown[Math.floor(pivot * shown.length)];
    const worker = this.picture?.raster.workers[row] ?? this.view.first + pivot * rows;
    const first = worker - Math.min(Math.floor(pivot * wanted), wanted - 1);
    this.look({ ...this.view, first, last: first + wanted });
  }

  /**
   * @param {View} view
   * @param {number} right as a share of the view
   * @param {number} down
   */
  pan({ from, to, first, last }, right, down) {
    const [time, rows] = [right * (to - from), Math.sign(down) * Math.round(Math.abs(down) * (last - first))];
    this.look({ from: from + time, to: to + time, first: first + rows, last: last + rows });
  }

  /** Returns where the pointer is, in shares of the picture and in time. @param {MouseEvent} event */
  shares({ offsetX, offsetY }) {
    const { left, top, width, height } = this.picture?.area ?? { left: 0, top: 0, width: 1, height: 1 };
    const x = clamp((offsetX - left) / width, 0, 1);
    return { x, y: clamp((offsetY - top) / height, 0, 1), time: this.view.from + x * (this.view.to - this.view.from) };
  }

  /** @param {PointerEvent} start */
  drag(start) {
    const { canvas, view } = this;
    const origin = this.shares(start);
    const panning = start.shiftKey || start.button === 1;
    canvas.setPointerCapture(start.pointerId);
    canvas.onpointermove = (event) => {
      const { x, y, time } = this.shares(event);
      if (panning) return this.pan(view, origin.x - x, origin.y - y);
      if (!this.dragged && Math.abs(event.clientX - start.clientX) < leastDrag) return;
      this.dragged = { from: Math.min(origin.time, time), to: Math.max(origin.time, time) };
      showTip(event, seconds(this.dragged.to - this.dragged.from));
      this.draw();
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      const { dragged } = this;
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      this.dragged = undefined;
      if (event.type === "pointercancel" || panning) this.draw();
      else if (!dragged) go({ sel: this.picture?.at(origin.time, event.offsetY)?.place.sel ?? current().sel });
      else if (offline) this.look({ ...view, ...dragged });
      else this.analyse(dragged);
    };
  }

  /** @param {{from: number, to: number}} stretch */
  analyse({ from, to }) {
    const digits = clamp(3 - Math.floor(Math.log10(to - from)), 0, 6);
    const range = from === 0 && to >= this.whole.to ? "" : `${from.toFixed(digits)}-${to.toFixed(digits)}`;
    if (!offline && to - from >= shortest) go({ sel: "", range });
    this.draw();
  }

  /** @param {PointerEvent} event */
  describe(event) {
    const { time } = this.shares(event);
    const found = event.offsetX >= (this.picture?.area.left ?? 0) && this.picture?.at(time, event.offsetY);
    if (!found) return hideTip();
    const mixed = found.share < 1;
    showTip(event, `${this.run.workers[found.worker]} at ${instant(time, found.length)}`,
      mixed ? `${found.activity} for ${percent(found.share)} of these ${seconds(found.length)}` : found.activity,
      `most of all in ${found.place.name}`, found.critical && `on the ${this.picture?.raster.pathName}`);
  }
}
