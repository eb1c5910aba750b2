// What the pictures share: a sharp canvas, axes and a tooltip.

import { clamp, el, fill } from "./dom.js";

/** @import { Child } from "./dom.js" */

/**
 * Returns a colour of the current theme.
 * @param {string} name
 */
export function colour(name) {
  const probe = document.body.appendChild(el("i"));
  probe.style.color = `var(--${name})`;
  const value = getComputedStyle(probe).color;
  probe.remove();
  return value;
}

/**
 * Clears a canvas and fits it to its box. The pen draws in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function begin(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  return { pen, width, height };
}

/**
 * Returns round values from low to high, at most about so many, and their distance.
 * @param {number} low
 * @param {number} high
 * @param {number} most
 * @param {number} [least] the smallest distance
 */
export function ticks(low, high, most, least = 0) {
  const rough = Math.max((high - low) / Math.max(most, 1), least) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const values = [];
  for (let i = Math.ceil(low / step - 1e-9); i * step <= high + step * 1e-9; i++) values.push(i * step + 0);
  return { values, step };
}

/**
 * Returns how many decimals tell apart ticks that are a step from each other.
 * @param {number} step
 */
export function decimalsFor(step) {
  return Math.ceil(-Math.log10(step) - 1e-9); // so that rounding adds none to a power of ten
}

/**
 * Shortens a text to a width.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} width
 */
export function fit(pen, text, width) {
  const whole = pen.measureText(text).width;
  if (whole <= width) return text;
  let length = Math.floor((text.length * width) / whole);
  while (length > 1 && pen.measureText(`${text.slice(0, length)}…`).width > width) length--;
  return length > 1 ? `${text.slice(0, length)}…` : "";
}

const tip = document.body.appendChild(el("div", { class: "tip", role: "tooltip", hidden: "" }));

/**
 * Shows lines beside a point of the window. The first is a heading.
 * @param {{clientX: number, clientY: number}} at
 * @param {...Child} lines
 */
export function showTip(at, ...lines) {
  fill(tip, ...lines.map((line) => line && el("div", {}, line)));
  tip.hidden = false;
  const below = at.clientY + 16 + tip.offsetHeight < innerHeight;
  tip.style.left = `${clamp(at.clientX + 14, 4, innerWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${below ? at.clientY + 16 : at.clientY - tip.offsetHeight - 10}px`;
}

export function hideTip() {
  tip.hidden = true;
}
