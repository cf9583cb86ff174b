// What a reader does with the pages of programs/guest.c, and what must then be seen.
"use strict";

const { deepStrictEqual: equal, match, ok } = require("assert");
const { Browser } = require("./browser.js");

const SYMBOL = "</script><img/src=x/onerror=window.broken=1>\\u{1}\ufffd";
const VIEWS = { trace: ["summary", "flame", "functions", "code", "timeline"], spe: ["summary", "hot-spots", "memory"] };

const text = async (browser, selector) => (await browser.texts(selector)).join(" ");

const STEPS = {
	async "the summary names what was lost"(browser) {
		await browser.open("lost.html");
		match(await text(browser, ".losses li"), /no code for \S*libc\.so\.6.*--sysroot/);
		await browser.open("trace.html");
		equal(await browser.texts(".figure.good .value"), ["Nothing"]);
	},

	async "functions are filtered, sorted and followed by keyboard"(browser) {
		await browser.press("3", "/", ..."<b>app");
		await browser.click("th button", "Calls");
		equal((await browser.texts("[data-main] td:nth-child(3)")).slice(0, 3), ["2,700", "1,000", "100"]);
		await browser.press("/", "Enter", "Home", "ArrowDown");
		for (const isReloaded of [false, true]) {
			if (isReloaded)
				await browser.reload();
			equal(await browser.texts("aside h2"), ["choose"]);
			equal(await browser.texts("aside td:nth-child(1)"), ["main", "descend", SYMBOL]);
			equal(await browser.texts("aside td:nth-child(2)"), ["1,000", "900", "100"]);
			equal(await browser.texts("[aria-sort=descending]"), ["Calls"]);
		}
	},

	async "a function has its cycles, of which emulated trace has one an instruction"(browser) {
		const [self, , , selfCycles] = await browser.texts("aside .figure .remark");

		equal(selfCycles, self);
		await browser.run(() => document.querySelector("select").focus());
		await browser.press("c");
		match(await text(browser, ".toolbar [role=status]"), /measured every .* cycles/);
		equal((await browser.texts("tr[aria-current] td"))[4], self);
	},

	async "a link selects a function that the table does not show"(browser) {
		await browser.click("aside a", "main");
		await browser.run(() => {
			location.hash = location.hash.replace(/q=[^&]*/, "q=libc");
		});
		await browser.settle();
		equal(await browser.texts("aside h2"), ["main"]);
	},

	async "source stands beside instructions, with exact counts"(browser) {
		await browser.open("trace.html", "#view=functions&q=choose");
		await browser.press("Enter");
		match(await text(browser, ".instructions .taken"), /\b[19]0\.0%/);
		await browser.click(".source .row", "rare();");
		equal(await browser.texts(".instructions .selected .count"), ["100"]);
		equal(await browser.texts(".instructions .selected .target"), [SYMBOL]);
		await browser.reload();
		match(await text(browser, ".source .selected"), /rare\(\);/);
		await browser.press("Enter");
		equal(await browser.texts("h2.code"), [SYMBOL]);
		equal(await browser.texts(".file strong"), ["<i>guest.c"]);
		match(await text(browser, ".source .comment"), /<\/script><!-- <img src=x onerror="window.broken=1">/);
		equal(await browser.run(() => [window.broken, document.querySelectorAll("img, b").length]), [null, 0]);
	},

	async "the flame graph searches, zooms and goes back"(browser) {
		await browser.press("2", "/", ..."bump");
		match(await text(browser, ".toolbar [role=status]"), /in 3 stacks$/);
		await browser.click(".frame", "choose");
		await browser.press("ArrowDown");
		await browser.reload();
		match(await text(browser, ".details"), /^descend.* 900 calls/);
		equal((await browser.texts(".frame.caller")).slice(0, 1), ["main"]);
		equal(await browser.texts(".frame.inlined.match"), ["bump", "bump", "bump"]);
		await browser.run(() => new Promise((done) => {
			addEventListener("hashchange", () => done());
			history.back();
		}));
		equal(await browser.texts(".frame.caller"), []);
	},

	async "the timeline has a lane for each thread, with its exceptions"(browser) {
		await browser.press("5");
		ok((await browser.texts(".lane.selected .frame")).length > 0);
		await browser.press("ArrowDown");
		equal((await browser.texts(".lanes .strip.exception")).length, 2);
		equal(await browser.texts(".lane.selected .clipped"), (await browser.texts(".lane .clipped")).slice(1));
		ok(Number(/exception: call × (\d+)/.exec(await text(browser, ".lane.selected"))[1]) > 50);

		const whole = await text(browser, ".details");

		await browser.press("+", "ArrowRight");

		const zoomed = await text(browser, ".details");

		ok(zoomed !== whole);
		await browser.reload();
		equal(await text(browser, ".details"), zoomed);
	},

	async "SPE shows false sharing, and where each event happened"(browser) {
		await browser.open("spe.html", "#view=memory");
		equal((await browser.texts(".badge"))[0], "false sharing");
		equal((await browser.run(() => [...document.querySelectorAll(".bytes")]
			.map((bytes) => [...bytes.children].findIndex((byte) => byte.className === "write")))).slice(0, 2), [0, 8]);
		await browser.press("1");
		await browser.click("td a", "memory");
		await browser.press("/", ..."bump");
		equal(await browser.texts("td.name"), ["bumpinlined"]);
	},

	async "every view fits a telephone in the dark, whatever the URL holds"(browser) {
		await browser.emulate(360, 640, "dark");
		for (const [page, views] of Object.entries(VIEWS)) {
			await browser.open(`${page}.html`);
			for (const view of views) {
				await browser.run((hash) => {
					location.hash = hash;
				}, `view=${view}&fn=1e9&zoom=-1&at=0xg&binary=x&level=-3&lane=9&from=NaN&width=-1&sort=x&by=x`);
				await browser.settle();
				equal(await browser.run(() => [
					document.querySelector("[aria-current=page]").hash.match(/view=([\w-]+)/)[1],
					document.querySelectorAll(".card").length > 0,
					document.querySelector("main").scrollWidth <= innerWidth,
					getComputedStyle(document.body).backgroundColor,
				]), [view, true, true, "rgb(18, 19, 22)"]);
			}
		}
	},
};

async function main() {
	const browser = new Browser();

	try {
		await browser.start();
		for (const [title, step] of Object.entries(STEPS)) {
			console.log(title);
			await step(browser);
			equal(browser.problems, []);
		}
	} finally {
		await browser.close();
	}
}

// If Chromium dies, nothing is left to wait for, and that must not pass.
process.exitCode = 1;
main().then(() => {
	process.exitCode = 0;
});
