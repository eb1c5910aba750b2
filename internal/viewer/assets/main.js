// The page's frame: the header, the tabs, the global keys, and the loop from state to panes.

import { ask } from "./api.js";
import { hideTip } from "./canvas.js";
import { button, clamp, el, empty, menu, onKeys } from "./dom.js";
import { createHelp } from "./help.js";
import { mount } from "./mount.js";
import { panes } from "./panes.js";
import { offline } from "./recording.js";
import { current, go, onChange } from "./state.js";
import { createStretch } from "./stretch.js";

/** @import { Run } from "./types.js" */

const tabbed = panes.filter((pane) => pane.tab);
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

const theme = () => current().theme || (systemIsDark.matches ? "dark" : "light");
const toggleTheme = () => go({ theme: theme() === "dark" ? "light" : "dark" }, true);
const toggleSide = () => go({ side: current().side ? "" : "hidden" }, true);
const openPane = () => tabbed.find((pane) => pane.id === current().pane) ?? tabbed[0];

/**
 * Panes after the ninth go by their first letter.
 * @param {string} id
 * @param {number} index
 */
const keyOf = (id, index) => (index < 9 ? String(index + 1) : id[0]);

function createTabs() {
  const tabs = tabbed.map(({ id, tab }, i) => {
    const element = el("button", {
      type: "button", role: "tab", id: `tab-${id}`, "aria-controls": `pane-${id}`, title: `Key ${keyOf(id, i)}`,
    }, tab);
    element.addEventListener("click", () => go({ pane: id }));
    return element;
  });
  /** @param {number} step */
  const move = (step) => {
    const next = tabs[(tabbed.indexOf(openPane()) + step + tabs.length) % tabs.length];
    next.click();
    next.focus();
  };
  const list = el("div", { role: "tablist", "aria-label": "Panes" }, ...tabs);
  onKeys(list, { ArrowLeft: () => move(-1), ArrowRight: () => move(1) });
  return { list, tabs };
}

/** @param {number} step */
async function stepFinding(step) {
  const { sel, range } = current();
  const { findings } = await ask("verdict", { range }).catch(() => ({ findings: [] }));
  const at = sel ? findings.findIndex((finding) => finding.sel === sel) : 0;
  if (findings.length > 0) go({ sel: findings[clamp(at + step, 0, findings.length - 1)].sel });
}

/**
 * Returns a control of the open pane, after going to the top-down tree if it has none.
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
function treeControl(selector) {
  const find = () => document.querySelector(`#pane-${openPane().id} ${selector}`);
  if (!find()) go({ pane: "top-down" });
  return /** @type {HTMLElement | null} */ (find());
}

/** @param {HTMLDialogElement} help */
function bindKeys(help) {
  const digits = tabbed.map(({ id }, i) => [keyOf(id, i), () => {
    go({ pane: id });
    const target = document.querySelector(`#pane-${id} [tabindex="0"]`) ?? document.getElementById(`tab-${id}`);
    /** @type {HTMLElement} */ (target).focus();
  }]);
  onKeys(document, {
    ...Object.fromEntries(digits),
    "?": () => help.showModal(),
    "/": () => treeControl("input")?.focus(),
    h: () => treeControl('[data-action="hot"]')?.click(),
    n: () => stepFinding(1),
    p: () => stepFinding(-1),
    d: toggleSide,
    t: toggleTheme,
    w: () => go({ range: "" }),
  });
}

/**
 * Builds the page, and returns what makes it show the current state.
 * @param {Run} run
 */
function build(run) {
  const help = createHelp();
  const stretch = createStretch();
  const { list, tabs } = createTabs();
  const mounted = panes.map((pane) => mount(pane, run));
  const elements = (/** @type {boolean} */ inTabs) =>
    mounted.filter((m) => Boolean(m.pane.tab) === inTabs).map((m) => m.element);
  const side = el("aside", { "aria-label": "The selected code" }, ...elements(false));
  const choices = [["", "Metric: automatic"], ...run.metrics.map((name) => [name, `Metric: ${name}`])];
  const metrics = menu("Metric", choices, (metric) => go({ metric }));
  const details = button("side", "Details", "Show or hide the selected code's details (d)", toggleSide);
  document.title = `${run.program} – hpcimb`;
  document.body.prepend(
    el("header", {}, el("span", { class: "brand" }, "hpcimb"), el("h1", { title: run.program }, run.program),
      el("span", { class: "muted" }, run.shape),
      offline && el("span", { class: "tag", title: run.leftOut.join("\n") }, "offline file"),
      el("span", { class: "grow" }), metrics, details, button("theme", "Theme", "Light or dark (t)", toggleTheme),
      button("help", "Keys", "List the keys (?)", () => help.showModal())),
    list, stretch.element, el("div", { class: "panes" }, el("main", {}, ...elements(true)), side));
  bindKeys(help);

  return async () => {
    const state = current();
    const known = state.range ? run.stretchMetrics : run.metrics;
    if (state.metric && !known.includes(state.metric)) return go({ metric: "" }, true);
    metrics.value = state.metric;
    for (const option of metrics.options) option.disabled = option.value !== "" && !known.includes(option.value);
    document.documentElement.dataset.theme = theme();
    side.hidden = state.side !== "";
    details.setAttribute("aria-pressed", String(!side.hidden));
    elements(true).forEach((element, i) => {
      element.hidden = tabbed[i] !== openPane();
      element.setAttribute("role", "tabpanel");
      element.setAttribute("aria-labelledby", tabs[i].id);
      tabs[i].setAttribute("aria-selected", String(!element.hidden));
      tabs[i].tabIndex = element.hidden ? -1 : 0;
    });
    hideTip();
    if (!(await stretch.prepare(state.range))) return;
    await Promise.all(mounted.filter((m) => !m.element.closest("[hidden]")).map((m) => m.show(state, theme())));
  };
}

/** @param {Run} run */
function start(run) {
  const render = build(run);
  let pending = 0;
  const refresh = async () => {
    pending++;
    document.body.setAttribute("aria-busy", "true");
    await render();
    pending--;
    if (pending === 0) document.body.setAttribute("aria-busy", "false");
  };
  onChange(refresh);
  addEventListener("resize", refresh);
  systemIsDark.addEventListener("change", refresh);
  refresh();
}

ask("run").then(start, (error) => document.body.prepend(empty("This result cannot be shown", error.message)));
