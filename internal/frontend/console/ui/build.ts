// Builds ../assets, which the program embeds. The same source and lock file give the same bytes.
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const out = process.env.CONSOLE_ASSETS ?? "../assets"; // CI builds elsewhere, and compares.
const mostBytes = 500_000;

const { metafile } = buildSync({
	entryPoints: [
		{ in: "src/main.tsx", out: "console" },
		{ in: "src/styles/console.css", out: "console" },
		{ in: "src/icon.svg", out: "icon" },
	],
	outdir: out,
	loader: { ".svg": "copy" },
	bundle: true,
	minify: true,
	format: "esm",
	target: ["chrome123", "firefox121", "safari17.5"],
	banner: { js: "// Generated from ../ui by npm run build. The licences of what it bundles are in licenses.txt." },
	legalComments: "none",
	metafile: true,
	logLevel: "warning",
});

const bundled = Object.keys(metafile.inputs).flatMap((path) => /^node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []);
const notices = [...new Set(bundled)].sort().map((name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8").trim()}\n`);
writeFileSync(`${out}/licenses.txt`, notices.join("\n----\n\n"));

const bytes = readdirSync(out).reduce((sum, name) => sum + statSync(`${out}/${name}`).size, 0);
if (bytes > mostBytes) {
	throw new Error(`the assets have ${bytes} bytes, and may have ${mostBytes}`);
}
