// Words numbers as the command line does.

const formats = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9].map(
  (digits) => new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }),
);

/**
 * @param {number} value
 * @param {number} [digits] after the point
 */
export function decimal(value, digits = 0) {
  return formats[Math.max(0, Math.min(digits, formats.length - 1))].format(value);
}

/**
 * Gives three significant digits, or the whole number if that has more.
 * @param {number} value
 */
function significant(value) {
  return value === 0 ? "0" : decimal(value, 2 - Math.floor(Math.log10(Math.abs(Number(value.toPrecision(3))))));
}

/**
 * Returns the size and the name of the unit that suits a time.
 * @param {number} time in seconds
 * @returns {[number, string]}
 */
export function timeUnit(time) {
  const size = Math.abs(Number(time.toPrecision(3)));
  if (size >= 1 || size === 0) return [1, "s"];
  return size >= 1e-3 ? [1e-3, "ms"] : [1e-6, "µs"];
}

/** @param {number} time */
export function seconds(time) {
  const [size, name] = timeUnit(time);
  return `${significant(time / size)} ${name}`;
}

/**
 * Gives an instant with enough digits to tell it from others a step away.
 * @param {number} time in seconds
 * @param {number} step
 */
export function instant(time, step) {
  return `${decimal(time, Math.ceil(-Math.log10(step) - 1e-9))} s`;
}

/**
 * @param {number | null} value null where a derived metric is undefined
 * @param {string} unit
 */
export function quantity(value, unit) {
  if (value === null) return "–";
  if (unit === "s") return seconds(value);
  if (unit === "bytes") {
    const power = Math.max(0, Math.min(4, Math.floor(Math.log10(Math.abs(value)) / 3)));
    return `${significant(value / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
  }
  return Number.isInteger(value) ? decimal(value) : significant(value);
}

/** @param {number} share */
export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share > 0.999) return ">99.9%";
  return `${decimal(100 * share, (share > 0 && share < 0.0995) || (share < 1 && share >= 0.99) ? 1 : 0)}%`;
}

/**
 * @param {number} number
 * @param {string} noun whose plural is regular
 */
export function count(number, noun) {
  return `${decimal(number)} ${noun}${number === 1 ? "" : "s"}`;
}
