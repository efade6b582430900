// Runs the measures that are named, or all of them. Each prints a table and gives its headline figures.

import { cost } from "./measures/cost.js";
import { campaign, crowd } from "./measures/crowd.js";
import { hot } from "./measures/hot.js";
import { replay, serve } from "./measures/local.js";
import { markdown } from "./measures/markdown.js";
import { start } from "./measures/start.js";
import { webhook } from "./measures/webhook.js";
import { whatsapp } from "./measures/whatsapp.js";
import { round } from "./report.js";

const MEASURES = { start, markdown, cost, whatsapp, webhook, hot, replay, serve, crowd, campaign };

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(MEASURES);
const unknown = names.find((name) => !Object.hasOwn(MEASURES, name));
if (unknown) {
  console.error(`no measure '${unknown}'; there are: ${Object.keys(MEASURES).join(" ")}`);
  process.exit(2);
}

const headlines = {};
for (const name of names) {
  for (const [figure, value] of Object.entries((await MEASURES[name]()) ?? {})) {
    // Several measures see peak memory.
    headlines[figure] = Math.max(headlines[figure] ?? -Infinity, round(value));
  }
}
console.log(JSON.stringify(headlines));
