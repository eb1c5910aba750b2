// The Counters pane: each counter over time, below the timeline, whose window it shares.

import { ask } from "./api.js";
import { begin, colour, decimalsFor, hideTip, showTip, ticks } from "./canvas.js";
import { button, clamp, el, fill, swatch } from "./dom.js";
import { count, decimal, instant, quantity, seconds } from "./format.js";
import { Picture } from "./raster.js";
import { offline } from "./recording.js";
import { go } from "./state.js";

/** @import { View } from "./raster.js" */
/** @import { Counters, Pane, Run, Track } from "./types.js" */

/**
 * Where the time in view lies on every canvas of the pane.
 * @typedef {{view: View, left: number, width: number}} Span
 */

/** Pixels: a shorter drag is a click. */
const leastDrag = 5;
/** Seconds: less than any interval between readings. */
const shortest = 0.005;
const bandColour = "#3d9bd640";
const mostLanes = 16;

/** @type {Pane["create"]} */
export function countersPane(root, run) {
  const lanes = el("canvas", { class: "lanes", role: "img", "aria-label": "The timeline" });
  const legend = el("span", { class: "grow" });
  const tracks = el("div");
  const [notes, placements] = [el("div"), el("div")];
  const hint = offline
    ? "Drag to zoom. The figures stay those of the whole run."
    : "Drag to zoom. The figures are those of what is in view.";
  const reset = button("reset", "Show all", "Show the whole run", () => go({ window: "" }));
  fill(root, el("div", { class: "toolbar" }, reset, legend, el("span", { class: "muted" }, hint)),
    el("div", { class: "counters" }, notes, lanes, tracks, placements));

  return async (state) => {
    const view = viewOf(state.window, run);
    const window = state.window && `${view.from}_${view.to}_${view.first}_${view.last}`;
    const counters = await ask("counters", { window });
    const raster = run.traced ? await ask("timeline", { window, rows: mostLanes }) : undefined;
    const canvases = counters.tracks.map(({ title }) =>
      el("canvas", { role: "img", "aria-label": `${title} over time` }));
    const items = counters.notes.map((note) => el("li", {}, note));
    fill(notes, items.length > 0 && el("ul", { class: "warnings" }, ...items));
    fill(legend, ...(raster?.activities ?? []).filter((a) => a.seen).map((a) => swatch(a.colour, a.name)));
    fill(tracks, ...counters.tracks.map((track, i) => section(track, canvases[i])));
    fill(placements, ...placementTable(counters));

    lanes.style.height = `${raster ? clamp(32 + 16 * raster.workers.length, 64, 160) : 24}px`;
    const span = raster ? drawLanes(lanes, new Picture(raster, run, false), view) : drawTimes(lanes, view);
    listen(lanes, span, run);
    counters.tracks.forEach((track, i) => {
      if (track.lines.length === 0) return;
      drawTrack(canvases[i], track, counters, span);
      listen(canvases[i], span, run, (event, time) => describe(event, time, track, counters));
    });
  };
}

/**
 * @param {string} window
 * @param {Run} run
 * @returns {View}
 */
function viewOf(window, run) {
  const [from, to, first, last] = window.split("_").map(Number);
  const [end, workers] = [Math.min(to, run.elapsed), run.workers.length];
  const sound = from >= 0 && from < end && first >= 0 && first < last && last <= workers;
  return sound ? { from, to: end, first, last } : { from: 0, to: run.elapsed, first: 0, last: workers };
}

/**
 * @param {Track} track
 * @param {HTMLCanvasElement} canvas
 */
function section(track, canvas) {
  return el("section", { "data-counter": track.name },
    el("p", {}, el("strong", {}, track.unit ? `${track.title} (${track.unit})` : track.title),
      el("span", { class: "muted grow" }, track.figures + track.remark),
      track.band && swatch(bandColour, track.band), ...track.lines.map((line) => swatch(line.colour, line.name))),
    track.lines.length > 0 && canvas);
}

/** @param {Counters} counters */
function placementTable({ placements: [titles, ...rows], leftOut }) {
  const head = el("tr", {}, ...titles.map((title) => el("th", {}, title)));
  const body = rows.map((row) => el("tr", {}, ...row.map((text) => el("td", {}, text))));
  const note = `Left out: ${count(leftOut, "worker")}, after those with a remark and those that moved most.`;
  return [el("h3", {}, "Where each worker ran"), el("table", {}, head, ...body),
    leftOut > 0 && el("p", { class: "muted" }, note)];
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Picture} picture
 * @param {View} view
 * @returns {Span}
 */
function drawLanes(canvas, picture, view) {
  picture.draw(canvas, view, { path: false });
  return { view, left: picture.area.left, width: picture.area.width };
}

/**
 * Draws the axis alone, for a run without traces.
 * @param {HTMLCanvasElement} canvas
 * @param {View} view
 * @returns {Span}
 */
function drawTimes(canvas, view) {
  const { pen, width } = begin(canvas);
  const span = { view, left: 56, width: width - 80 };
  const { values, step } = ticks(view.from, view.to, span.width / 80);
  pen.fillStyle = colour("muted");
  pen.textAlign = "center";
  for (const time of values) pen.fillText(instant(time, step), xOf(span, time), 12);
  return span;
}

/**
 * @param {Span} span
 * @param {number} time
 */
function xOf({ view, left, width }, time) {
  return left + (width * (time - view.from)) / (view.to - view.from);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Track} track
 * @param {Counters} counters
 * @param {Span} span
 */
function drawTrack(canvas, track, counters, span) {
  const { pen, height } = begin(canvas);
  const readings = [track.high, ...track.lines.map((line) => line.values)].flat();
  const top = Math.max(...readings.map((value) => value ?? 0)) || 1;
  const y = (/** @type {number} */ value) => 6 + (height - 12) * (1 - value / top);
  const x = (/** @type {number} */ column) =>
    xOf(span, counters.from + ((counters.to - counters.from) * column) / track.lines[0].values.length);
  const { values, step } = ticks(0, top, 3);
  pen.textAlign = "right";
  pen.fillStyle = colour("muted");
  for (const value of values) pen.fillText(decimal(value, decimalsFor(step)), span.left - 8, y(value));
  pen.fillStyle = colour("line");
  for (const value of values) pen.fillRect(span.left, Math.round(y(value)), span.width, 1);
  for (const time of ticks(span.view.from, span.view.to, span.width / 80).values) {
    pen.fillRect(Math.round(xOf(span, time)), y(top), 1, y(0) - y(top));
  }

  pen.rect(span.left, 0, span.width, height);
  pen.clip();
  const band = new Path2D();
  track.high.forEach((high, c) => {
    if (high !== null) band.rect(x(c), y(high), x(c + 1) - x(c), y(track.low[c] ?? high) - y(high));
  });
  pen.fillStyle = bandColour;
  pen.fill(band);
  pen.lineWidth = 1.5;
  for (const line of track.lines) {
    const path = new Path2D();
    line.values.forEach((value, c) => {
      if (value === null) return;
      path[typeof line.values[c - 1] === "number" ? "lineTo" : "moveTo"](x(c), y(value));
      path.lineTo(x(c + 1), y(value));
    });
    pen.strokeStyle = line.colour;
    pen.stroke(path);
  }
}

/**
 * @param {PointerEvent} event
 * @param {number} time
 * @param {Track} track
 * @param {Counters} counters
 */
function describe(event, time, track, counters) {
  const columns = track.lines[0].values.length;
  const length = (counters.to - counters.from) / columns;
  const column = clamp(Math.floor((time - counters.from) / length), 0, columns - 1);
  const words = (/** @type {number | null} */ value) =>
    value === null ? "no reading" : `${quantity(value, "")} ${track.unit.replace(/^1\//, "/")}`;
  showTip(event, `${track.title} at ${instant(time, length)}`,
    ...track.lines.map((line) => `${line.name}: ${words(line.values[column])}`),
    track.band && `${track.band}: ${words(track.low[column])} to ${words(track.high[column])}`);
}

/**
 * Lets a drag zoom, in this pane and the timeline alike.
 * @param {HTMLCanvasElement} canvas
 * @param {Span} span
 * @param {Run} run
 * @param {(event: PointerEvent, time: number) => void} [point]
 */
function listen(canvas, { view, left, width }, run, point = hideTip) {
  const timeOf = (/** @type {PointerEvent} */ event) =>
    view.from + clamp((event.offsetX - left) / width, 0, 1) * (view.to - view.from);
  /** @type {{x: number, time: number} | undefined} */
  let start;
  canvas.onpointerdown = (event) => {
    start = { x: event.clientX, time: timeOf(event) };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (start) showTip(event, seconds(Math.abs(timeOf(event) - start.time)));
    else point(event, timeOf(event));
  };
  canvas.onpointerleave = hideTip;
  canvas.onpointercancel = () => (start = undefined);
  canvas.onpointerup = (event) => {
    const ends = start && Math.abs(event.clientX - start.x) >= leastDrag ? [start.time, timeOf(event)] : [0, 0];
    const [from, to] = [Math.min(...ends), Math.min(Math.max(...ends), run.elapsed)];
    start = undefined;
    hideTip();
    if (to - from >= shortest) {
      go({ window: `${Number(from.toFixed(6))}_${Number(to.toFixed(6))}_${view.first}_${view.last}` });
    }
  };
}
