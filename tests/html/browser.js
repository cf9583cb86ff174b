// Drives headless Chromium through its DevTools protocol, on a pipe. It opens only files and its own pages.
"use strict";

const { spawn } = require("child_process");
const { mkdtempSync, writeFileSync } = require("fs");
const { resolve } = require("path");
const { pathToFileURL } = require("url");

const FLAGS = [
	"--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe", "--no-first-run",
	"--disable-background-networking", "--disable-component-update", "--disable-sync",
	"--disable-extensions", "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND",
];

class Browser {
	constructor() {
		this.process = spawn("chromium", [...FLAGS, `--user-data-dir=${mkdtempSync("profile-")}`, "about:blank"],
			{ stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
		this.ended = new Promise((done) => this.process.on("close", done));
		this.waiting = new Map();
		this.sent = 0;
		// Errors of the page's script, and whatever it tried to fetch.
		this.problems = [];

		let rest = "";

		this.process.stdio[4].setEncoding("utf8").on("data", (text) => {
			const messages = (rest + text).split("\0");

			rest = messages.pop();
			messages.forEach((message) => this.receive(JSON.parse(message)));
		});
	}

	receive({ id, result, error, method, params }) {
		if (id)
			this.waiting.get(id)(error, result);
		else if (method === "Page.loadEventFired" && this.loaded)
			this.loaded();
		else if (method === "Runtime.exceptionThrown")
			this.problems.push(params.exceptionDetails.exception.description);
		else if (method === "Log.entryAdded" && params.entry.level === "error")
			this.problems.push(params.entry.text);
		else if (method === "Network.requestWillBeSent" && !/^(file|data|about):/.test(params.request.url))
			this.problems.push(`fetched ${params.request.url}`);
	}

	send(method, params = {}) {
		const message = { id: ++this.sent, method, params, sessionId: this.session };

		this.process.stdio[3].write(`${JSON.stringify(message)}\0`);
		return new Promise((done, fail) => this.waiting.set(this.sent,
			(error, result) => error ? fail(new Error(`${method}: ${error.message}`)) : done(result)));
	}

	async start() {
		const { targetId } = await this.send("Target.createTarget", { url: "about:blank" });

		this.session = (await this.send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
		for (const domain of ["Page", "Runtime", "Log", "Network"])
			await this.send(`${domain}.enable`);
		await this.send("Emulation.setFocusEmulationEnabled", { enabled: true });
		await this.emulate(1280, 800, "light");
		return this;
	}

	async emulate(width, height, scheme) {
		await this.send("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false });
		await this.send("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value: scheme }] });
	}

	async load(method, params) {
		const loaded = new Promise((done) => {
			this.loaded = done;
		});

		await this.send(method, params);
		await loaded;
	}

	// A new fragment alone would not load the page again, so each URL has a query of its own.
	async open(path, fragment = "") {
		await this.load("Page.navigate", { url: `${pathToFileURL(resolve(path))}?${this.sent}${fragment}` });
		await this.settle();
	}

	// The page paces its changes of the URL.
	async reload() {
		while (await this.run("() => route.pause"))
			await this.settle();
		await this.load("Page.reload");
		await this.settle();
	}

	// Calls a function in the page.
	async run(action, ...values) {
		const { result, exceptionDetails } = await this.send("Runtime.evaluate",
			{ expression: `(${action})(...${JSON.stringify(values)})`, awaitPromise: true, returnByValue: true });

		if (exceptionDetails)
			throw new Error(exceptionDetails.exception.description);
		return result.value;
	}

	settle() {
		return this.run(async () => {
			do
				await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
			while (document.querySelector("[aria-busy]"));
		});
	}

	texts(selector) {
		return this.run((all) => [...document.querySelectorAll(all)].map((each) => each.textContent), selector);
	}

	async press(...keys) {
		for (const key of keys) {
			const text = key === "Enter" ? "\r" : key.length === 1 ? key : undefined;

			await this.send("Input.dispatchKeyEvent", { type: "keyDown", key, text });
			await this.send("Input.dispatchKeyEvent", { type: "keyUp", key });
			await this.settle();
		}
	}

	// Clicks the first element that matches and holds the text.
	async click(selector, text = "") {
		const point = await this.run((all, wanted) => {
			const found = [...document.querySelectorAll(all)].find((each) => each.textContent.includes(wanted));

			found.scrollIntoView({ block: "nearest" });

			const { x, y, width, height } = found.getBoundingClientRect();

			return { x: x + Math.min(width / 2, 20), y: y + height / 2 };
		}, selector, text);

		for (const type of ["mousePressed", "mouseReleased"])
			await this.send("Input.dispatchMouseEvent", { type, ...point, button: "left", clickCount: 1 });
		await this.settle();
	}

	async screenshot(path) {
		writeFileSync(path, (await this.send("Page.captureScreenshot")).data, "base64");
	}

	// Chromium ends when its pipe does.
	close() {
		this.process.stdio[3].end();
		return this.ended;
	}
}

module.exports = { Browser };
