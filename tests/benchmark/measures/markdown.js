// Rendering 64 KiB of Markdown, ordinary and hostile. The baseline renders none.

import { execFileSync } from "node:child_process";
import { table } from "../report.js";
import { binary } from "../sides.js";

export async function markdown() {
  const [program, ...args] = binary("time-markdown");
  const [ordinary, ...hostile] = JSON.parse(execFileSync(program, args));
  const worst = (figure) => hostile.reduce((a, b) => (b[figure] > a[figure] ? b : a));
  const row = (title, { ms, growth }) => [title, ms, growth];
  table(
    ["64 KiB of Markdown", "ms", "output over input"],
    row("Ordinary", ordinary),
    row(`Slowest: ${worst("ms").name}`, worst("ms")),
    row(`Largest: ${worst("growth").name}`, worst("growth")),
  );
  return { markdownMs: Math.max(ordinary.ms, worst("ms").ms) };
}
