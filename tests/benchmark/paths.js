import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** Debug binaries and shorter runs, for working on the benchmark. */
export const QUICK = Boolean(process.env.QUICK);

export const here = fileURLToPath(new URL(".", import.meta.url));

const metadata = execFileSync("cargo", ["metadata", "--format-version=1", "--no-deps"], { cwd: here });
export const target = JSON.parse(metadata).target_directory;

/** On the build's disk: a temporary folder may be in memory, where SQLite's syncs are free. */
export const scratch = mkdtempSync(`${target}/bench-`);
process.on("exit", () => rmSync(scratch, { recursive: true }));
