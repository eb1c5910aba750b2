// Draws a timeline: the server's raster, stretched to the window in view, with axes and the critical path.

import { begin, colour, ticks } from "./canvas.js";
import { el } from "./dom.js";
import { instant } from "./format.js";
import { decode } from "./recording.js";

/** @import { Raster, Run } from "./types.js" */

/**
 * What is in view: a stretch of time, and the workers from first up to but not including last.
 * @typedef {{from: number, to: number, first: number, last: number}} View
 */

/** Where each fact is among a cell's bytes; see timeline.go. */
const cell = { alpha: 3, activity: 4, share: 5, chosen: 6, place: 7, size: 9 };

const margin = { top: 22, right: 14, bottom: 10 };
const tallestRow = 160;

/** Picture is a raster, ready to be drawn and pointed at. */
export class Picture {
  /**
   * @param {Raster} raster
   * @param {Run} run
   * @param {boolean} fade whether all but the selected code is made pale
   */
  constructor(raster, run, fade) {
    this.raster = raster;
    this.run = run;
    this.bytes = decode(raster.cells);
    this.image = el("canvas", { width: raster.columns, height: raster.workers.length });
    const pixels = new ImageData(raster.columns, raster.workers.length);
    for (let from = 0, to = 0; from < this.bytes.length; from += cell.size, to += 4) {
      for (let i = 0; i < cell.alpha; i++) pixels.data[to + i] = this.bytes[from + i];
      pixels.data[to + cell.alpha] = this.bytes[from + cell.alpha] * (fade ? 0.3 + (0.7 * this.bytes[from + cell.chosen]) / 255 : 1);
    }
    this.image.getContext("2d")?.putImageData(pixels, 0, 0);
    this.area = { left: 0, top: margin.top, width: 1, height: 1 };
    /** The rows in view. @type {number[]} */
    this.rows = [];
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {View} view
   * @param {{path: boolean, stretch?: {from: number, to: number}}} marks
   */
  draw(canvas, view, marks) {
    const { pen, width, height } = begin(canvas);
    const { raster, run } = this;
    this.rows = raster.workers.flatMap((worker, row) => (worker >= view.first && worker < view.last ? [row] : []));
    const left = Math.ceil(pen.measureText(run.workers[run.workers.length - 1]).width) + 22;
    const area = (this.area = { left, top: margin.top, width: width - left - margin.right,
      height: Math.min(height - margin.top - margin.bottom, this.rows.length * tallestRow) });
    const x = (/** @type {number} */ time) => left + (area.width * (time - view.from)) / (view.to - view.from);
    const pitch = area.height / this.rows.length;
    this.drawAxes(pen, view, x, pitch);

    pen.beginPath();
    pen.rect(left, area.top, area.width, area.height);
    pen.clip();
    pen.imageSmoothingEnabled = false;
    this.rows.forEach((row, i) => {
      const [top, bottom] = [i, i + 1].map((n) => Math.round(area.top + n * pitch));
      const gap = pitch > 30 ? 4 : Number(pitch > 6);
      pen.drawImage(this.image, 0, row, raster.columns, 1, x(raster.from), top, x(raster.to) - x(raster.from), bottom - top - gap);
    });
    if (marks.path) this.drawPath(pen, x, pitch);
    if (marks.stretch) {
      const [from, to] = [x(marks.stretch.from), x(marks.stretch.to)];
      pen.fillStyle = colour("page");
      pen.globalAlpha = 0.6;
      pen.fillRect(0, 0, from, height);
      pen.fillRect(to, 0, width - to, height);
      pen.globalAlpha = 1;
      pen.fillStyle = colour("text");
      for (const edge of [from, to]) pen.fillRect(edge - 0.5, 0, 1, height);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {View} view
   * @param {(time: number) => number} x
   * @param {number} pitch
   */
  drawAxes(pen, view, x, pitch) {
    const { left, top, width } = this.area;
    const { values, step } = ticks(view.from, view.to, width / 80);
    pen.fillStyle = colour("muted");
    pen.textAlign = "center";
    for (const time of values) {
      const text = instant(time, step);
      pen.fillText(text, Math.min(x(time), left + width + margin.right - pen.measureText(text).width / 2 - 2), top - 13);
      pen.fillRect(Math.round(x(time)), top - 5, 1, 4);
    }
    pen.textAlign = "right";
    for (let i = 0; i < this.rows.length; i += Math.ceil(14 / pitch)) {
      pen.fillText(this.run.workers[this.raster.workers[this.rows[i]]], left - 8, top + (i + 0.5) * pitch);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {(time: number) => number} x
   * @param {number} pitch
   */
  drawPath(pen, x, pitch) {
    const heights = new Map(this.rows.map((row, i) => [this.raster.workers[row], this.area.top + (i + 0.5) * pitch - Number(pitch > 6) / 2]));
    const [legs, jumps] = [new Path2D(), new Path2D()];
    this.raster.path.forEach(([worker, from, to], i, path) => {
      const y = heights.get(worker);
      if (y === undefined) return;
      legs.moveTo(x(from), y);
      legs.lineTo(x(to), y);
      const next = heights.get(path[i + 1]?.[0]);
      // Jumps between legs of a few pixels would only hide the picture.
      if (next === undefined || x(to) - x(from) < 24 || x(path[i + 1][1]) - x(to) > 2) return;
      jumps.moveTo(x(to), y);
      jumps.lineTo(x(path[i + 1][1]), next);
    });
    // The palette is the same in both themes, so these are too.
    const weight = pitch > 12 ? 2.5 : 1.5;
    for (const [style, extra] of /** @type {const} */ ([["#fff", 2], ["#111", 0]])) {
      pen.strokeStyle = style;
      pen.lineWidth = weight + extra;
      pen.stroke(legs);
      pen.lineWidth = 0.75 + extra / 2;
      pen.stroke(jumps);
    }
  }

  /**
   * Says what is at an instant and a height, if anything.
   * @param {number} time
   * @param {number} y
   */
  at(time, y) {
    const { raster, bytes } = this;
    const row = this.rows[Math.floor(((y - this.area.top) / this.area.height) * this.rows.length)];
    const column = Math.floor((raster.columns * (time - raster.from)) / (raster.to - raster.from));
    const start = (row * raster.columns + column) * cell.size;
    if (row === undefined || column < 0 || column >= raster.columns || bytes[start + cell.alpha] === 0) return undefined;
    const worker = raster.workers[row];
    return {
      worker,
      activity: raster.activities[bytes[start + cell.activity]].name,
      share: bytes[start + cell.share] / 255,
      length: (raster.to - raster.from) / raster.columns,
      place: raster.places[bytes[start + cell.place] | (bytes[start + cell.place + 1] << 8)],
      critical: raster.path.some(([w, from, to]) => w === worker && from <= time && time < to),
    };
  }
}
