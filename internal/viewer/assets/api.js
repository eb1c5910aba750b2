// Asks the server, or the recording in an offline file.

import { Absent } from "./absent.js";
import { offline, replay } from "./recording.js";

/** @import { Answers } from "./types.js" */

/** Enough for Back and for the arrow keys to feel instant. Rasters are too large to keep. */
const remembered = 200;

/** @type {Map<string, Promise<any>>} */
const answers = new Map();

/**
 * Returns the answer to a question. Asked again soon, it returns the same object.
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {Record<string, string | number>} [parameters] of which empty ones are left out
 * @returns {Promise<Answers[Name]>}
 */
export function ask(name, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value !== "");
  const query = new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
  const key = `${name}?${query}`;
  const answer = answers.get(key) ?? (offline ? replay(name, query) : request(key)).then(present);
  answers.delete(key);
  if (!["analyse", "cancel", "timeline", "diagram"].includes(name)) answers.set(key, answer);
  if (answers.size > remembered) answers.delete(answers.keys().next().value ?? "");
  answer.catch(() => answers.delete(key));
  return answer;
}

/** @param {{nothing?: string, remedy: string}} answer */
function present(answer) {
  if (answer.nothing) throw new Absent(answer.nothing, answer.remedy);
  return answer;
}

/** @param {string} key */
async function request(key) {
  const response = await fetch(`api/${key}`).catch(() => {
    throw new Error("The server does not answer. Check that hpcimb view and the ssh connection are still running.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
