// The table of panes. A new pane is one row here, and its questions are rows in questions.go.

import { countersPane } from "./counters.js";
import { flamePane } from "./flame.js";
import { picturesPane } from "./pictures.js";
import { selectionPane } from "./selection.js";
import { seriesPane } from "./series.js";
import { sourcePane } from "./source.js";
import { timelinePane } from "./timeline.js";
import { treePane } from "./tree.js";
import { verdictPane } from "./verdict.js";

/** @type {import("./types.js").Pane[]} */
export const panes = [
  { id: "verdict", tab: "Verdict", create: verdictPane, watches: ["sel"] },
  { id: "top-down", tab: "Top-down", create: treePane, watches: ["sel", "metric", "sort", "search"] },
  { id: "bottom-up", tab: "Bottom-up", create: treePane, watches: ["sel", "metric", "sort", "search"] },
  { id: "flat", tab: "Flat", create: treePane, watches: ["sel", "metric", "sort", "search", "by"] },
  { id: "flame", tab: "Flame graph", create: flamePane, watches: ["sel", "metric", "zoom"], draws: true },
  { id: "timeline", tab: "Timeline", create: timelinePane, watches: ["sel", "window", "path", "fade"], draws: true },
  { id: "loops", tab: "Loops", create: picturesPane, watches: ["loop", "loopView", "loopSpan"], draws: true },
  { id: "tasks", tab: "Tasks", create: picturesPane, watches: ["rank", "taskView", "taskSpan", "open"], draws: true },
  { id: "steps", tab: "Steps", create: picturesPane, watches: ["stepSpan"], draws: true },
  { id: "counters", tab: "Counters", create: countersPane, watches: ["window"], draws: true },
  { id: "selection", create: selectionPane, watches: ["sel"] },
  { id: "series", create: seriesPane, watches: ["sel", "metric", "order"], draws: true },
  { id: "source", create: sourcePane, watches: ["sel", "metric"] },
];
