// Stands in for the server in an offline file, from the answers that were recorded in it.

import { Absent } from "./absent.js";

/** @import { Rows } from "./types.js" */

const packed = document.getElementById("recording")?.textContent ?? "";

export const offline = packed !== "";

/** @param {string} text in base64 */
export function decode(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return bytes;
}

/** Each line holds a question, a tab and the answer, which is parsed only when asked for. */
async function unpack() {
  const plain = new Blob([decode(packed)]).stream().pipeThrough(new DecompressionStream("gzip"));
  const text = await new Response(plain).text();
  return new Map(text.split("\n").map((line) => /** @type {[string, string]} */ (line.split("\t"))));
}

const recorded = offline ? unpack() : Promise.resolve(new Map());

/** The parameters that only ask for other detail: the page sorts and scales what was recorded. */
const refinements = ["sort", "limit", "keep", "exact", "zoom", "window", "columns", "rows"];

/**
 * @param {string} name
 * @param {URLSearchParams} query
 */
export async function replay(name, query) {
  const answers = await recorded;
  for (const refinement of refinements) query.delete(refinement);
  query.sort();
  if (name === "search") return search(answers, query);
  let answer = answers.get(`${name}?${query}`);
  if (name === "timeline") answer ??= answers.get("timeline?");
  if (name === "locate") answer ??= '{"path":[]}';
  if (answer === undefined) {
    throw new Absent("Left out of this file", "Run hpcimb view on the database, without -o, to see it.");
  }
  return JSON.parse(answer);
}

/**
 * Searches the recorded rows of a view.
 * @param {Map<string, string>} answers
 * @param {URLSearchParams} query
 */
function search(answers, query) {
  const text = (query.get("search") ?? "").toLowerCase();
  /** @type {Rows} */
  const found = { caption: "", columns: [], total: 0, rows: [], more: 0, measured: true };
  for (const [key, answer] of answers) {
    if (!key.startsWith("rows?")) continue;
    const asked = new URLSearchParams(key.slice("rows?".length));
    if (["view", "metric"].some((name) => asked.get(name) !== query.get(name))) continue;
    if (asked.has("sel") && query.get("view") !== "top-down") continue;
    /** @type {Rows} */
    const { columns, total, rows } = JSON.parse(answer);
    Object.assign(found, { columns, total });
    found.rows.push(...rows.filter((row) => `${row.name}\n${row.where}`.toLowerCase().includes(text)));
  }
  return found;
}
