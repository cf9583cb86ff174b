// Loads each FILE of Trace Event JSON with the importer behind the Performance panel of Chromium's
// DevTools, and writes its slices to FILE.slices: a line each of name, ID, depth and nanoseconds.
"use strict";

const { readFileSync, writeFileSync } = require("fs");
const { Browser } = require("../html/browser.js");

// This runs in the page, which is the importer's module.
async function slicesOf(text) {
	const { TraceModel } = await import(location.href);
	const model = TraceModel.Model.createWithAllHandlers();
	const lines = [];
	const visit = ({ entry, depth, children }) => {
		lines.push(JSON.stringify([entry.name, entry.args.id, depth, Math.round(entry.dur * 1000)]));
		children.forEach(visit);
	};

	await model.parse(JSON.parse(text).traceEvents);
	for (const { threads } of model.parsedTrace().data.Renderer.processes.values())
		threads.forEach((thread) => thread.tree.roots.forEach(visit));
	return `${lines.join("\n")}\n`;
}

async function main() {
	const browser = await new Browser().start();

	try {
		await browser.load("Page.navigate", { url: "devtools://devtools/bundled/models/trace/trace.js" });
		for (const file of process.argv.slice(2))
			writeFileSync(`${file}.slices`, await browser.run(slicesOf, readFileSync(file, "utf8")));
	} finally {
		await browser.close();
	}
}

main().catch((error) => {
	console.error(error);
	process.exit(1);
});
