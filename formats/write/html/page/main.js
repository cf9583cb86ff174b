// Chooses the view that the URL names, and binds the keys that work everywhere.

/** @typedef {{id: string, title: string, make: () => HTMLElement}} View */

/** @type {View[]} Those that the data can fill. */
const VIEWS = hasLines("event_total") ? [
	{ id: "summary", title: "Summary", make: speSummaryView },
	{ id: "hot-spots", title: "Hot spots", make: hotSpotsView },
	{ id: "memory", title: "Memory", make: memoryView },
] : [
	{ id: "summary", title: "Summary", make: summaryView },
	hasLines("thread") ? { id: "flame", title: "Flame graph", make: flameView } : [],
	{ id: "functions", title: "Functions", make: functionsView },
	hasLines("listings") ? { id: "code", title: "Code", make: codeView } : [],
	timedInputs().length ? { id: "timeline", title: "Timeline", make: timelineView } : [],
].flat();

const TABS = VIEWS.map(({ id, title }, i) =>
	element("a", { href: linkTo({ view: id }), title: `${title} (${i + 1})` }, title));

/** @type {() => View} */
const currentView = () => VIEWS.find(({ id }) => id === parameter("view")) || VIEWS[0];

/** @returns {void} */
function showView() {
	const view = currentView();

	TABS.forEach((tab, i) => tab.setAttribute("aria-current", VIEWS[i] === view ? "page" : "false"));
	document.title = `${byId("subject").textContent} · ${view.title} · tracewalk`;
	fill(byId("view"), view.make()).scrollTop = 0;
	for (const row of document.querySelectorAll("tr[aria-current]"))
		row.scrollIntoView({ block: "nearest" });
	focusView();
}

/** @returns {void} A tab leads back to the place where its view was left. */
function changeView() {
	const left = currentView();

	TABS[VIEWS.indexOf(left)].href = linkTo({ view: left.id }, route.place);
	readUrl();
	showView();
}

/** @type {(isDark: boolean) => void} */
function setTheme(isDark) {
	document.documentElement.classList.toggle("dark", isDark);
}

/** @returns {void} */
function start() {
	const [first, ...others] = linesOf("input");
	const prefersDark = matchMedia("(prefers-color-scheme: dark)");
	const switchTheme = () => setTheme(!document.documentElement.classList.contains("dark"));

	setTheme(prefersDark.matches);
	prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
	byId("theme").addEventListener("click", switchTheme);
	fill(byId("subject"), baseName(first.name.replace(/\/+$/, "")), others.length > 0 && ` and ${others.length} more`);
	fill(byId("tabs"), TABS);
	onKeys(document.documentElement, {
		...Object.fromEntries(TABS.map((tab, i) => [i + 1, () => tab.click()])),
		"/": () => document.querySelectorAll("input").forEach((input) => input.select()),
		t: switchTheme,
	});
	addEventListener("hashchange", changeView);
	showView();
}

start();
