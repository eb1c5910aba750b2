// The selected code's value on each worker. Every worker is drawn, and outliers are named.

import { ask } from "./api.js";
import { begin, colour, decimalsFor, hideTip, showTip, ticks } from "./canvas.js";
import { el, fill, menu } from "./dom.js";
import { decimal, percent, quantity, timeUnit } from "./format.js";
import { go } from "./state.js";

/** @import { Pane, Run, Series } from "./types.js" */
/** @typedef {{worker: number, value: number, x: number, y: number}} Point */

const margin = { left: 58, right: 14, top: 16, bottom: 22 };

/** Up to so many workers get a bar each, and more get a dot. */
const mostBars = 48;

/** @type {Pane["create"]} */
export function seriesPane(root, run) {
  const title = el("span", { class: "muted grow" });
  const order = menu("Order of the workers", [["", "In order"], ["sorted", "Sorted"]],
    (value) => go({ order: value }, true));
  const canvas = el("canvas", { class: "plot", role: "img" });
  const summary = el("p", { class: "outliers" });
  fill(root, el("div", { class: "toolbar" }, el("h3", {}, "Per worker"), title, order), canvas, summary);
  canvas.addEventListener("pointerleave", hideTip);

  return async ({ sel, metric, range, order: sorted }) => {
    const series = await ask("series", { sel, metric, range });
    order.value = sorted;
    title.textContent = series.label;
    summary.textContent = series.summary;
    canvas.setAttribute("aria-label", `${series.label} on each worker. ${series.summary}`);
    const points = draw(canvas, series, run, sorted !== "");
    canvas.onpointermove = (event) => describe(event, points, series, run);
  };
}

/**
 * @param {PointerEvent} event
 * @param {Point[]} points
 * @param {Series} series
 * @param {Run} run
 */
function describe(event, points, series, run) {
  if (points.length === 0) return;
  const distance = (/** @type {Point} */ p) =>
    Math.hypot(p.x - event.offsetX, series.values.length > mostBars ? p.y - event.offsetY : 0);
  const { worker, value } = points.reduce((best, p) => (distance(p) < distance(best) ? p : best));
  const excess = value / series.mean - 1;
  showTip(event, run.workers[worker], `${series.label}: ${quantity(value, series.unit)}`,
    series.mean > 0 && excess !== 0 && `${percent(Math.abs(excess))} ${excess > 0 ? "above" : "below"} the mean`,
    run.hosts[worker] && `on ${run.hosts[worker]}`);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Series} series
 * @param {Run} run
 * @param {boolean} sorted
 */
function draw(canvas, series, run, sorted) {
  const { pen, width, height } = begin(canvas);
  const points = series.values.flatMap((value, worker) => (value === null ? [] : [{ worker, value, x: 0, y: 0 }]));
  if (sorted) points.sort((a, b) => b.value - a.value);
  const low = points.reduce((least, p) => Math.min(least, p.value), 0);
  const high = 1.04 * points.reduce((most, p) => Math.max(most, p.value), 0) || (low < 0 ? 0 : 1);
  const slot = (width - margin.left - margin.right) / series.values.length;
  const y = (/** @type {number} */ value) =>
    margin.top + ((height - margin.top - margin.bottom) * (high - value)) / (high - low);
  points.forEach((p, i) => {
    p.x = margin.left + slot * ((sorted ? i : p.worker) + 0.5);
    p.y = y(p.value);
  });

  drawValueAxis(pen, width, series.unit, low, high, y);
  drawWorkerAxis(pen, width, height, points, run, sorted);
  const outliers = new Set(series.outliers);
  const size = points.length > 1000 ? 1 : 2;
  const bars = series.values.length <= mostBars;
  for (const odd of [false, true]) {
    const half = bars ? Math.min(slot * 0.38, 30) : size + Number(odd) / 2;
    pen.fillStyle = colour(odd ? "waste" : "mark");
    for (const p of points.filter(({ worker }) => outliers.has(worker) === odd)) {
      if (bars) pen.fillRect(p.x - half, p.y, 2 * half, y(0) - p.y);
      else pen.fillRect(p.x - half, p.y - half, 2 * half, 2 * half);
    }
  }
  pen.strokeStyle = pen.fillStyle = colour("text");
  pen.setLineDash([4, 3]);
  pen.stroke(new Path2D(`M${margin.left} ${Math.round(y(series.mean)) + 0.5}H${width - margin.right}`));
  if (!bars) {
    const outliers = series.outliers.slice(0, 3).flatMap((w) => points.filter((p) => p.worker === w));
    nameOutliers(pen, width, outliers, run);
  }
  return points;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number} width
 * @param {string} unit
 * @param {number} low
 * @param {number} high
 * @param {(value: number) => number} y
 */
function drawValueAxis(pen, width, unit, low, high, y) {
  const { values, step } = ticks(low, high, 5);
  /** @type {[number, string]} */
  const countUnit = high >= 1e9 ? [1e9, "G"] : high >= 1e6 ? [1e6, "M"] : [1, ""];
  const [size, name] = unit === "s" ? timeUnit(Math.max(high, -low)) : countUnit;
  const [line, muted] = [colour("line"), colour("muted")];
  pen.textAlign = "right";
  for (const value of values) {
    pen.fillStyle = line;
    pen.fillRect(margin.left, Math.round(y(value)), width - margin.left - margin.right, 1);
    pen.fillStyle = muted;
    pen.fillText(`${decimal(value / size, decimalsFor(step / size))} ${name}`, margin.left - 6, y(value));
  }
}

/**
 * Names as many workers as there is room for.
 * @param {CanvasRenderingContext2D} pen
 * @param {number} width
 * @param {number} height
 * @param {Point[]} points
 * @param {Run} run
 * @param {boolean} sorted
 */
function drawWorkerAxis(pen, width, height, points, run, sorted) {
  pen.textAlign = "center";
  pen.fillStyle = colour("muted");
  if (sorted && points.length > mostBars) {
    pen.fillText(`${decimal(points.length)} workers, largest first`, (width + margin.left) / 2, height - 10);
    return;
  }
  const room = pen.measureText(run.workers[run.workers.length - 1]).width + 12;
  const stride = 2 ** Math.max(0, Math.ceil(Math.log2((points.length * room) / (width - margin.left - margin.right))));
  for (let i = 0; i < points.length; i += stride) {
    if (points[i].x + room / 2 - 6 < width) pen.fillText(run.workers[points[i].worker], points[i].x, height - 10);
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number} width
 * @param {Point[]} points
 * @param {Run} run
 */
function nameOutliers(pen, width, points, run) {
  /** @type {Point[]} */
  const named = [];
  pen.textAlign = "center";
  for (const p of points) {
    const name = run.workers[p.worker];
    const room = pen.measureText(name).width + 8;
    const x = Math.max(margin.left + room / 2, Math.min(p.x, width - room / 2));
    if (named.some((q) => Math.abs(q.x - x) < room && Math.abs(q.y - p.y) < 13)) continue;
    pen.fillText(name, x, p.y - 11);
    named.push({ ...p, x });
  }
}
