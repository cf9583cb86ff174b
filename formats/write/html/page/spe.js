// The views of SPE: misses, latencies, hot spots and contended cache lines.

const CACHE_LINE_SIZE = 64;

/** @type {(name: string) => number} */
const eventCount = (name) => sumOf(linesOf("event_total"), (event) => event.name === name ? event.count : 0);

/** @type {<T extends Weight>() => Column<T>[]} */
const weightColumns = () => [
	numberColumn("Records", (row) => row.count, "minor"),
	{ ...numberColumn("Latency", (row) => row.mean_latency), help: "The mean total latency, in cycles" },
	{ title: "Share", value: (row) => row.count, cell: (row) => shareBar(row.percent || 0.001, 100) },
];

/** @type {(label: string, level: string) => Child} */
function missFigure(label, level) {
	const accesses = eventCount(`${level}-access`), misses = eventCount(`${level}-miss`);

	return accesses > 0 && figure(label, percent(misses, accesses), `${grouped(misses)} of ${grouped(accesses)}`);
}

/** @returns {Child} */
function latencyCard() {
	const buckets = linesOf("latency_bucket");
	const highest = maxOf(buckets, (bucket) => bucket.count), all = sumOf(buckets, (bucket) => bucket.count);

	return hasLines("latency") && card("Latency", "in cycles",
		div("histogram", buckets.map(({ from, to, count }) => element("div",
			{ title: `${from} to ${to} cycles: ${counted(count, "record")}` },
			span("remark", count > 0 && percent(count, all)),
			element("i", { style: `--share:${count / highest}` }), span("", `${from}+`)))),
		table(linesOf("latency"), [
			{ title: "Counter", style: "name", value: ({ counter, op }) => dotted(counter, op !== "all" && op) },
			numberColumn("Records", (row) => row.count, "minor"),
			numberColumn("Mean", (row) => row.mean),
			numberColumn("50%", (row) => row.p50),
			numberColumn("90%", (row) => row.p90, "minor"),
			numberColumn("99%", (row) => row.p99),
			numberColumn("Most", (row) => row.max),
		]));
}

/** @type {(row: Lines["data_source"]) => string} */
const sourceName = ({ source, data_source: value }) =>
	source || (value === undefined ? "[not stated]" : `source ${value}`);

/** @returns {HTMLElement} */
function speSummaryView() {
	const sources = linesOf("data_source");

	return div("stack",
		div("figures", figure("Records", grouped(eventCount("instructions")), "sampled operations"),
			missFigure("L1 data misses", "l1d"), missFigure("Last-level misses", "llc"),
			missFigure("TLB misses", "tlb"), inputFigure(), lossFigure()),
		lossCard(),
		div("grid",
			card("Events", null, table(linesOf("event_total"), [
				{
					title: "Event", style: "name", value: (event) => event.name,
					cell: ({ name }) => link({ view: "hot-spots", event: name }, name),
				},
				...weightColumns(),
			])),
			latencyCard(),
			card("Hot spots", link({ view: "hot-spots" }, "By event"),
				hotSpotTable(hotSpots("function", hotSpotEvents()[0]).slice(0, SUMMARY_ROWS), "function")),
			sources.length > 0 && card("Loads by data source", null, table(sources, [
				{ title: "Source", style: "name", value: sourceName },
				...weightColumns(),
			]))),
		omissionCard());
}

const hotSpotEvents = lazy(() => [...new Set(linesOf("function").map((row) => row.event))]);

/** @type {(by: string, event: string) => HotSpot[]} */
const hotSpots = (by, event) => linesOf(/** @type {"address"} */ (by)).filter((row) => row.event === event);

/**
 * @param {HotSpot[]} rows
 * @param {string} by
 * @param {TableOptions<HotSpot>} [options]
 * @returns {HTMLElement}
 */
function hotSpotTable(rows, by, options) {
	return table(rows, [
		{ title: "Line", style: "code", value: (row) => by === "line" ? lineName(row) : undefined },
		{ title: "Address", style: "code minor", value: (row) => by === "address" ? row.address : undefined },
		{
			title: "Function", style: "name", value: placeName,
			cell: (row) => span("symbol", element("span", { title: row.function }, placeName(row)),
				row.inlined && badge("inlined")),
		},
		{ title: "Inlined", style: "quiet minor", value: ({ inlined_function: name }) => name && briefName(name) },
		binaryColumn(),
		{ title: "Command", style: "quiet minor", value: (row) => options && row.command },
		...weightColumns(),
	], options);
}

/** @returns {HTMLElement} */
function hotSpotsView() {
	const list = element("div", { class: "scroller", "data-main": true });
	const status = element("span", { class: "remark", role: "status" });

	const update = () => {
		const matches = matcher(parameter("q"));
		const rows = hotSpots(by.value, event.value)
			.filter((row) => matches(dotted(placeName(row), baseName(row.file), baseName(row.binary))));
		const all = eventCount(event.value);

		fill(status, `${percent(sumOf(rows, (row) => row.count), all)} of ${counted(all, "record")}`);
		fill(list, hotSpotTable(rows, by.value, { id: "sort" }));
	};
	const event = menu("event", "Event", hotSpotEvents().map((name) => [name, name]), update);
	const by = menu("by", "Grouping", ["function", "line", "address"].map((name) => [name, `by ${name}`]), update);

	update();
	return div("screen", div("toolbar", event, by, searchBox("Filter by name or binary", update), status),
		div("card", list), keyHints({ "↑ ↓": "move", "/": "filter" }));
}

/**
 * The bytes of a cache line at which a thread's accesses began.
 * @param {Lines["sharing"]} row
 * @returns {HTMLElement}
 */
function byteMap({ reads = "", writes = "" }) {
	const label = [reads && `reads at ${reads}`, writes && `writes at ${writes}`].filter(Boolean).join("; ");

	return element("span", { class: "bytes", role: "img", title: label, "aria-label": label },
		Array.from({ length: CACHE_LINE_SIZE }, (_, offset) => element("i", {
			class: writes.split(" ").includes(`${offset}`) ? "write" : reads.split(" ").includes(`${offset}`) && "read",
		})));
}

/** @returns {HTMLElement} */
function sharingCard() {
	const rows = linesOf("sharing");
	const firsts = new Set(rows.filter((row, i) => !i || row.address !== rows[i - 1].address));
	const legend = span("legend", span("", element("i", { class: "swatch read" }), "read"),
		span("", element("i", { class: "swatch write" }), "written"));

	return card("Contended cache lines", rows.length > 0 && legend,
		!rows.length ? notice("No cache line was written by one thread and touched by another.") : table(rows, [
			{
				title: "Line", style: "code", value: (row) => row.address,
				help: "Sharing is false if no thread writes where another reads or writes",
				cell: (row) => firsts.has(row) &&
					[row.address, " ", span(`badge ${row.sharing}`, `${row.sharing} sharing`)],
			},
			{ title: "Thread", value: (row) => [row.command, row.tid].join(" ") },
			{ title: "Bytes", value: () => 0, cell: byteMap },
			{ title: "Code", style: "name", value: (row) => placeName({ ...row, address: row.code_address }) },
			binaryColumn(),
			numberColumn("Loads", (row) => row.loads),
			numberColumn("Stores", (row) => row.stores),
			numberColumn("From peers", (row) => row.from_peers, "minor"),
			numberColumn("Latency", (row) => row.mean_latency),
		], { shown: 2 * SUMMARY_ROWS }));
}

/** @type {(title: string, kind: "cache_line" | "page") => HTMLElement} */
function regionCard(title, kind) {
	return card(title, null, table(linesOf(kind), [
		{ title: "Address", style: "code name", value: (row) => row.address },
		numberColumn("Threads", (row) => row.threads, "minor"),
		numberColumn("Stores", (row) => row.stores, "minor"),
		...weightColumns(),
	], { id: kind, shown: 2 * SUMMARY_ROWS }));
}

/** @returns {HTMLElement} */
function memoryView() {
	return div("stack", sharingCard(),
		div("grid", regionCard("Busiest cache lines", "cache_line"), regionCard("Busiest pages", "page")));
}
