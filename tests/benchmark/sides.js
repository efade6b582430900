// The command that runs each function of each side.

import { buildSync } from "esbuild";
import { QUICK, here, scratch, target } from "./paths.js";

function bundle(name, blind = false) {
  const outfile = `${scratch}/${name}-${blind}.cjs`;
  buildSync({
    entryPoints: [`${here}/baseline/${name}.js`],
    outfile,
    define: { BLIND: String(blind) },
    bundle: true,
    minify: true,
    platform: "node",
    target: "node20",
    mainFields: ["module", "main"], // The SDK's ES modules shed what is not used.
  });
  return [process.execPath, outfile];
}

export const binary = (name) => [QUICK ? `${target}/debug/${name}` : `${target}/lambda/${name}/bootstrap`];

export const lull = { ingest: binary("ingest"), tick: binary("tick") };
export const baseline = { ingest: bundle("ingest"), tick: bundle("tick") };

const port = (blind) => ({ ...baseline, ingest: bundle("webhook", blind), relay: bundle("respond", blind) });

/** Sides that answer on WhatsApp. The blind one sends whatever the agent says, and ignores every status. */
export const answering = {
  lull: { ...lull, relay: binary("relay") },
  baseline: port(false),
  blind: port(true),
};
