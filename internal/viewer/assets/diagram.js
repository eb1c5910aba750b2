// Draws a diagram that the server has laid out, and finds the shape at a point.

import { begin, colour, decimalsFor, fit, ticks } from "./canvas.js";
import { decimal, timeUnit } from "./format.js";

/** @import { Axis, Diagram, Group, Shape } from "./types.js" */
/** @typedef {{group: Group, shape: Shape, x0: number, y0: number, x1: number, y1: number}} Placed */

/** In pixels. */
const margin = { right: 24, top: 10, bottom: 42 };
const tallestRow = 64;
const lineHeight = 13;
const markRadius = 5;

/**
 * Returns the ticks of an axis, as pairs of a value and its text, and the axis's name with its unit.
 * @param {Axis} axis
 * @param {number} low
 * @param {number} high
 * @param {number} most
 * @returns {{name: string, marks: [number, string][]}}
 */
function scale(axis, low, high, most) {
  const { values, step } = ticks(low, high, most, axis.unit ? 0 : 1);
  const [size, unit] = axis.unit ? timeUnit(high) : [1, ""];
  return {
    name: unit ? `${axis.name} (${unit})` : axis.name,
    marks: values.map((value) => [value, decimal(value / size, decimalsFor(step / size))]),
  };
}

export class Drawing {
  /** The room that labels have taken. @type {DOMRect[]} */
  taken = [];

  /**
   * Draws the part of a diagram between two values of its horizontal axis.
   * @param {HTMLCanvasElement} canvas
   * @param {Diagram} diagram
   * @param {number[]} view
   */
  constructor(canvas, diagram, [from, to]) {
    const { pen, width, height } = begin(canvas);
    const { rows } = diagram.y[0];
    const names = Math.max(rows.length ? 0 : 44, ...rows.map((name) => pen.measureText(name).width));
    const left = Math.ceil(Math.min(names, width / 4)) + 36;
    const depth = Math.min(height - margin.top - margin.bottom, rows.length * tallestRow || Infinity);
    this.area = new DOMRect(left, margin.top, Math.max(width - left - margin.right, 1), Math.max(depth, 1));
    this.pen = pen;
    this.diagram = diagram;
    this.from = from;
    this.to = to;
    /** @type {Placed[][]} */
    this.placed = diagram.groups.map((group) => group.shapes.map((shape) => ({
      group, shape,
      x0: this.x(shape[0]), y0: this.y(group.panel, shape[1]),
      x1: this.x(shape[2]), y1: this.y(group.panel, shape[3]),
    })).filter(({ x0, x1 }) => x1 >= this.area.left - 1 && x0 <= this.area.right + 1));
    this.drawAxis();
    diagram.y.forEach((axis, panel) => this.drawPanel(axis, panel));
    pen.clip(new Path2D(`M${left} 0h${this.area.width + 1}V${height}H${left}z`));
    diagram.groups.forEach((group, i) => this.drawGroup(group, this.placed[i]));
    const labelled = this.placed.flat().filter(({ shape }) => shape[4]);
    for (const p of labelled) if (p.group.form === "mark") this.labelMark(p);
    for (const p of labelled) if (p.group.form === "box") this.labelBox(p);
  }

  /** @param {number} value */
  x(value) {
    return this.area.left + (this.area.width * (value - this.from)) / (this.to - this.from);
  }

  /** Returns the value of the horizontal axis at a pixel. @param {number} x */
  valueAt(x) {
    return this.from + Math.max(0, Math.min(1, (x - this.area.left) / this.area.width)) * (this.to - this.from);
  }

  /** Returns the top and the bottom of a panel. @param {number} panel */
  extent(panel) {
    const shares = this.diagram.y.length === 1 ? [0, 1] : [[0.4, 1], [0, 0.34]][panel];
    return shares.map((share) => this.area.top + share * this.area.height);
  }

  /**
   * @param {number} panel
   * @param {number} value
   */
  y(panel, value) {
    const [top, bottom] = this.extent(panel);
    const { rows, min, max } = this.diagram.y[panel];
    return top + (bottom - top) * (rows.length ? value / rows.length : (max - value) / (max - min));
  }

  drawAxis() {
    const { pen, area } = this;
    const { name, marks } = scale(this.diagram.x, this.from, this.to, area.width / 110);
    pen.fillStyle = colour("muted");
    pen.textAlign = "center";
    pen.fillRect(area.left, Math.round(area.bottom) + 2, area.width, 1);
    for (const [value, text] of marks) {
      pen.fillRect(Math.round(this.x(value)), Math.round(area.bottom) + 2, 1, 5);
      const rightmost = area.right + margin.right - pen.measureText(text).width / 2;
      pen.fillText(text, Math.min(this.x(value), rightmost), area.bottom + 15);
    }
    pen.fillText(name, area.left + area.width / 2, area.bottom + 32);
  }

  /**
   * @param {Axis} axis
   * @param {number} panel
   */
  drawPanel(axis, panel) {
    const { pen, area } = this;
    const [top, bottom] = this.extent(panel);
    const stride = 2 ** Math.max(0, Math.ceil(Math.log2((axis.rows.length * lineHeight) / (bottom - top))));
    const rows = axis.rows
      .map((text, i) => /** @type {[number, string]} */ ([i + 0.5, text]))
      .filter((_, i) => i % stride === 0);
    const { name, marks } = rows.length
      ? { name: axis.name, marks: rows }
      : scale(axis, axis.min, axis.max, (bottom - top) / 36);
    const [line, muted] = [colour("line"), colour("muted")];
    pen.textAlign = "right";
    for (const [value, text] of marks) {
      pen.fillStyle = line;
      if (!rows.length) pen.fillRect(area.left, Math.round(this.y(panel, value)), area.width, 1);
      pen.fillStyle = muted;
      pen.fillText(fit(pen, text, area.left - 30), area.left - 6, this.y(panel, value));
    }
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.textAlign = "center";
    pen.fillText(fit(pen, name, bottom - top), -(top + bottom) / 2, 16);
    pen.restore();
  }

  /**
   * @param {Group} group
   * @param {Placed[]} shapes
   */
  drawGroup({ form, colour: paint }, shapes) {
    const [lines, solids] = [new Path2D(), new Path2D()];
    for (const [i, { x0, y0, x1, y1 }] of shapes.entries()) {
      if (form === "box" || form === "area") {
        const width = form === "box" ? Math.max(0.8, x1 - x0 - Math.min(1, (x1 - x0) / 5)) : x1 - x0;
        solids.rect(x0, Math.min(y0, y1), width, Math.abs(y1 - y0));
      } else if (form === "mark") {
        const r = markRadius;
        solids.addPath(new Path2D(`M${x0 - r} ${y0}l${r} ${r}l${r} ${-r}l${-r} ${-r}z`));
        this.taken.push(new DOMRect(x0 - r, y0 - r, 2 * r, 2 * r));
      } else {
        lines.moveTo(x0, y0);
        lines.lineTo(x1, y1);
        const goesOn = shapes[i + 1]?.x0 === x1 && shapes[i + 1].y0 === y1;
        const share = form === "arrow" && !goesOn ? Math.min(6 / Math.hypot(x1 - x0, y1 - y0), 0.5) : 0;
        const [dx, dy] = [share * (x0 - x1), share * (y0 - y1)];
        solids.addPath(new Path2D(`M${x1} ${y1}l${dx - 0.4 * dy} ${dy + 0.4 * dx}l${0.8 * dy} ${-0.8 * dx}z`));
      }
    }
    this.pen.fillStyle = this.pen.strokeStyle = paint;
    this.pen.lineWidth = form === "line" ? 2 : 1;
    this.pen.stroke(lines);
    this.pen.fill(solids);
  }

  /**
   * Claims the room for a label around a point, if that is free.
   * @param {number} x
   * @param {number} y
   * @param {number} width
   */
  take(x, y, width) {
    const r = new DOMRect(x - width / 2, y - lineHeight / 2, width, lineHeight);
    const outside = r.left < this.area.left || r.right > this.area.right;
    const overlaps = (/** @type {DOMRect} */ o) =>
      r.left < o.right && o.left < r.right && r.top < o.bottom && o.top < r.bottom;
    if (outside || this.taken.some(overlaps)) return false;
    this.taken.push(r);
    return true;
  }

  /** @param {Placed} mark */
  labelMark({ shape, x0, y0 }) {
    const width = this.pen.measureText(shape[4]).width + 4;
    const offset = markRadius + 2 + width / 2;
    const x = [x0 + offset, x0 - offset].find((middle) => this.take(middle, y0, width));
    if (x === undefined) return;
    this.pen.fillStyle = colour("page");
    this.pen.fillRect(x - width / 2, y0 - lineHeight / 2, width, lineHeight);
    this.write(shape[4], colour("waste"), x, y0);
  }

  /** @param {Placed} box */
  labelBox({ group, shape, x0, y0, x1, y1 }) {
    const [left, right, y] = [Math.max(x0, this.area.left), Math.min(x1, this.area.right), (y0 + y1) / 2];
    const width = this.pen.measureText(shape[4]).width + 6;
    const x = (left + right) / 2;
    const fits = width <= right - left && Math.abs(y1 - y0) >= 11;
    if (fits && this.take(x, y, width)) this.write(shape[4], group.ink, x, y);
  }

  /**
   * @param {string} text
   * @param {string} paint
   * @param {number} x
   * @param {number} y
   */
  write(text, paint, x, y) {
    this.pen.fillStyle = paint;
    this.pen.textAlign = "center";
    this.pen.fillText(text, x, y);
  }

  /**
   * Returns the nearest shape with something to say, the topmost of equals. In a row, that is any in the same row.
   * @param {number} x
   * @param {number} y
   */
  at(x, y) {
    const rows = this.diagram.y[0].rows.length;
    const reach = Math.max(markRadius, rows && this.area.height / rows / 2);
    let [best, least] = [/** @type {Shape | undefined} */ (undefined), reach];
    for (const { group, shape, x0, y0, x1, y1 } of this.placed.flat()) {
      let distance = Math.hypot(Math.max(x0 - x, x - x1, 0), Math.max(Math.min(y0, y1) - y, y - Math.max(y0, y1), 0));
      if (group.form === "arrow") distance = Math.hypot(x1 - x, y1 - y) < markRadius ? 0 : Infinity;
      if (shape[5].length > 0 && distance <= least) [best, least] = [shape, distance];
    }
    return best && { tip: best[5], open: best[6] };
  }
}
