// Draws a timeline: the server's raster, stretched to the window in view, with axes and the critical path.

import { begin, colour, ticks } from "./canvas.js";
import { clamp, el } from "./dom.js";
import { instant } from "./format.js";
import { decode } from "./recording.js";

/** @import { Raster, Run } from "./types.js" */

/**
 * What is in view: a stretch of time, and the workers from first up to but not including last.
 * @typedef {{from: number, to: number, first: number, last: number}} View
 */

/**
 * Says where each fact is among a cell's bytes; see timeline.go.
 * @param {number} activities how many there are
 */
const cellOf = (activities) => ({ activities, chosen: activities, place: activities + 1, size: activities + 3 });

const margin = { top: 22, right: 14, bottom: 10 };
const tallestRow = 160;
/** Its multiples spread evenly between whole numbers. */
const golden = 0.618034;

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
    this.cell = cellOf(raster.activities.length);
    this.fade = fade;
    this.painted = "";
    this.image = el("canvas", { width: raster.columns, height: 0 });
    this.area = { left: 0, top: margin.top, width: 1, height: 1 };
    /** The rows in view. @type {number[]} */
    this.rows = [];
  }

  /**
   * Stacks each cell's activities from the bottom of its lane, as the plots do: a blend of
   * two colours would pass for a third. Rounding varies by column, so that small shares show too.
   * @param {number} lane its height in pixels
   */
  paint(lane) {
    const { raster, bytes, cell, rows, image } = this;
    const key = `${lane} ${rows[0]} ${rows.length}`;
    if (this.painted === key || rows.length === 0) return;
    this.painted = key;
    const colours = raster.activities.map((a) => [1, 3, 5].map((at) => parseInt(a.colour.slice(at, at + 2), 16)));
    image.height = rows.length * lane;
    const pixels = new ImageData(raster.columns, image.height);
    const { data } = pixels;
    rows.forEach((row, i) => {
      for (let column = 0; column < raster.columns; column++) {
        const start = (row * raster.columns + column) * cell.size;
        const alpha = this.fade ? 76 + 0.7 * bytes[start + cell.chosen] : 255;
        const rounding = (column * golden) % 1;
        for (let activity = 0, sum = 0, y = 0; activity < cell.activities; activity++) {
          sum += bytes[start + activity];
          for (const rgb = colours[activity]; y + rounding < (sum * lane) / 255; y++) {
            const at = (((i + 1) * lane - 1 - y) * raster.columns + column) * 4;
            data[at] = rgb[0];
            data[at + 1] = rgb[1];
            data[at + 2] = rgb[2];
            data[at + 3] = alpha;
          }
        }
      }
    });
    image.getContext("2d")?.putImageData(pixels, 0, 0);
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
    const area = { left, top: margin.top, width: width - left - margin.right,
      height: Math.min(height - margin.top - margin.bottom, this.rows.length * tallestRow) };
    this.area = area;
    const x = (/** @type {number} */ time) => left + (area.width * (time - view.from)) / (view.to - view.from);
    const pitch = area.height / this.rows.length;
    this.drawAxes(pen, view, x, pitch);

    pen.beginPath();
    pen.rect(left, area.top, area.width, area.height);
    pen.clip();
    pen.imageSmoothingEnabled = false;
    const lane = clamp(Math.floor(pitch) - (pitch > 30 ? 4 : Number(pitch > 5)), 1, tallestRow);
    this.paint(lane);
    const [from, to] = [x(raster.from), x(raster.to)];
    for (let i = 0; i < this.rows.length; i++) {
      const top = Math.round(area.top + i * pitch);
      pen.drawImage(this.image, 0, i * lane, raster.columns, lane, from, top, to - from, lane);
    }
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
      const rightmost = left + width + margin.right - pen.measureText(text).width / 2 - 2;
      pen.fillText(text, Math.min(x(time), rightmost), top - 13);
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
    const middle = (/** @type {number} */ i) => this.area.top + (i + 0.5) * pitch - Number(pitch > 6) / 2;
    const heights = new Map(this.rows.map((row, i) => [this.raster.workers[row], middle(i)]));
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
    const { raster, bytes, cell } = this;
    const row = this.rows[Math.floor(((y - this.area.top) / this.area.height) * this.rows.length)];
    const column = Math.floor((raster.columns * (time - raster.from)) / (raster.to - raster.from));
    const start = (row * raster.columns + column) * cell.size;
    if (row === undefined || column < 0 || column >= raster.columns) return undefined;
    const shares = [...bytes.subarray(start, start + cell.activities)];
    const most = Math.max(...shares);
    if (most === 0) return undefined;
    const [name, sel] = raster.places[bytes[start + cell.place] | (bytes[start + cell.place + 1] << 8)];
    const worker = raster.workers[row];
    return {
      worker,
      activity: raster.activities[shares.indexOf(most)].name,
      share: most / 255,
      length: (raster.to - raster.from) / raster.columns,
      place: { name, sel },
      critical: raster.path.some(([w, from, to]) => w === worker && from <= time && time < to),
    };
  }
}
