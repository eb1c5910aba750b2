// The flame graph: callers above callees, as wide as their cost, and coloured by waste.

import { ask } from "./api.js";
import { begin, colour, fit, hideTip, showTip } from "./canvas.js";
import { button, el, fill, onKeys, swatch } from "./dom.js";
import { percent, quantity, seconds } from "./format.js";
import { current, go } from "./state.js";

/** @import { Answers, Box, Pane } from "./types.js" */
/** @typedef {{box: Box, x: number, width: number}} Placed */

const boxHeight = 22;

/** The least width of a box with waste. */
const leastHot = 4;

/** Browsers refuse much taller canvases. Zooming in reaches the levels below. */
const mostLevels = 300;

/** @type {Pane["create"]} */
export function flamePane(root) {
  const canvas = el("canvas", {
    tabindex: 0, role: "application", "aria-label": "Flame graph. Arrow keys select, Enter zooms in, Escape zooms out.",
  });
  const scroller = el("div", { class: "flame" }, canvas);
  const caption = el("span", { class: "muted grow" });
  const ramp = swatch("linear-gradient(to right, var(--flame-cold), var(--flame-hot))", "waste");
  ramp.classList.add("ramp");
  /** @type {Answers["flame"]} */
  let flame = { label: "", unit: "", boxes: [] };
  /** @type {Placed[]} */
  let placed = [];
  /** @type {Box | undefined} */
  let chosen;
  const zoomIn = button("zoom", "Zoom in", "Zoom to the selected box (Enter, or a double click)",
    () => chosen && go({ zoom: chosen.sel }));
  const zoomOut = button("reset", "Show all", "Zoom out (Esc)", () => go({ zoom: "" }));
  fill(root, el("div", { class: "toolbar" }, zoomIn, zoomOut, caption, ramp), scroller);

  const under = (/** @type {MouseEvent} */ { offsetX, offsetY }) => {
    const depth = Math.floor(offsetY / boxHeight);
    return placed.find(({ box, x, width }) => box.depth === depth && offsetX >= x && offsetX < x + width)?.box;
  };
  canvas.addEventListener("click", (event) => go({ sel: under(event)?.sel ?? current().sel }));
  canvas.addEventListener("dblclick", (event) => go({ zoom: under(event)?.sel ?? "" }));
  canvas.addEventListener("pointerleave", hideTip);
  canvas.addEventListener("pointermove", (event) => {
    const box = under(event);
    if (!box) return hideTip();
    showTip(event, box.name, box.where, `${flame.label}: ${quantity(box.value, flame.unit)} (${percent(box.size)})`,
      box.waste > 0 && `waste: ${seconds(box.waste)}`);
  });

  const select = (/** @type {Box | undefined} */ box) => box && go({ sel: box.sel }, true);
  const sideways = (/** @type {number} */ step) => {
    const level = placed.map((p) => p.box).filter((box) => box.depth === chosen?.depth);
    select(level[level.findIndex((box) => box === chosen) + step]);
  };
  onKeys(canvas, {
    ArrowUp: () => select(flame.boxes[chosen?.parent ?? 0]),
    ArrowDown: () => select(placed.find(({ box }) => flame.boxes[box.parent] === chosen)?.box),
    ArrowLeft: () => sideways(-1),
    ArrowRight: () => sideways(1),
    Enter: () => zoomIn.click(),
    Escape: () => zoomOut.click(),
  });

  return async ({ sel, zoom, metric, range }) => {
    const [answer, { path }] = await Promise.all([
      ask("flame", { zoom, metric, range }),
      ask("locate", { view: "top-down", sel, range }),
    ]);
    flame = answer;
    const top = flame.boxes.find((box) => box.sel === zoom) ?? flame.boxes[0];
    // Where the selection is too narrow to draw, its nearest caller is not passed off as it.
    chosen = flame.boxes.find((box) => box.sel === (path.at(-1) ?? sel));
    placed = place(flame.boxes, top, scroller.clientWidth);
    const levels = 1 + placed.reduce((most, p) => Math.max(most, p.box.depth), 0);
    canvas.style.height = `${boxHeight * Math.min(mostLevels, levels)}px`;
    draw(canvas, placed, chosen);
    caption.textContent = `Width: ${flame.label}, the mean over workers`;
    zoomIn.disabled = !chosen || chosen === top;
    zoomOut.disabled = top === flame.boxes[0];
    const y = (chosen?.depth ?? 0) * boxHeight;
    const outOfView = y < scroller.scrollTop || y + boxHeight > scroller.scrollTop + scroller.clientHeight;
    if (chosen && outOfView) scroller.scrollTop = y - scroller.clientHeight / 2;
  };
}

/**
 * Drops namespaces and classes, the outermost first, until a name fits.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} name
 * @param {number} width
 * @returns {string}
 */
function unqualified(pen, name, width) {
  const shorter = name.replace(/^\w+::/, "");
  return shorter === name || pen.measureText(name).width <= width ? name : unqualified(pen, shorter, width);
}

/**
 * Stretches a box and its callers to the whole width.
 * @param {Box[]} boxes
 * @param {Box} top
 * @param {number} whole
 * @returns {Placed[]}
 */
function place(boxes, top, whole) {
  return boxes.flatMap((box) => {
    const x = Math.max(0, (whole * (box.start - top.start)) / top.size);
    const width = Math.min(whole, (whole * (box.start + box.size - top.start)) / top.size) - x;
    // Serial code on one of thousands of workers has hardly any width, and may be the answer.
    if (box.waste > 0 && width > 1e-9) {
      return [{ box, x: Math.min(x, whole - leastHot), width: Math.max(width, leastHot) }];
    }
    return width >= 0.5 ? [{ box, x, width }] : [];
  });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Placed[]} placed
 * @param {Box | undefined} chosen
 */
function draw(canvas, placed, chosen) {
  const { pen } = begin(canvas);
  const [cold, hot, text] = ["flame-cold", "flame-hot", "text"].map(colour);
  pen.font = pen.font.replace("11px", "12px");
  for (const { box, x, width } of placed.toSorted((a, b) => a.box.heat - b.box.heat)) {
    const y = box.depth * boxHeight;
    for (const [style, alpha] of /** @type {const} */ ([[cold, 1], [hot, Math.sqrt(box.heat)]])) {
      pen.fillStyle = style;
      pen.globalAlpha = alpha;
      pen.fillRect(x, y, Math.max(width - 1, 0.5), boxHeight - 1);
    }
    pen.globalAlpha = 1;
    pen.fillStyle = text;
    const room = width - 10;
    if (width > 30) pen.fillText(fit(pen, unqualified(pen, box.name, room), room), x + 5, y + boxHeight / 2);
  }
  const outlined = placed.find((p) => p.box === chosen);
  if (!outlined) return;
  pen.strokeStyle = colour("accent");
  pen.lineWidth = 2;
  pen.strokeRect(outlined.x + 1, outlined.box.depth * boxHeight + 1, Math.max(outlined.width - 3, 1), boxHeight - 3);
}
