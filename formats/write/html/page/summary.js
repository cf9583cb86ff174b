// The first view: what was decoded, what was lost or left out, and where to look.

/** @returns {HTMLElement} */
function inputFigure() {
	const inputs = linesOf("input");
	const size = sumOf(inputs, (input) => input.size);
	const formats = new Set(inputs.map(({ format, emulated }) => format + (emulated ? ", emulated" : "")));

	return figure("Trace", size ? sizeText(size) : "Saved", [...formats].join("; "));
}

/** @returns {HTMLElement} */
function lossFigure() {
	const losses = linesOf("loss");
	const size = sumOf(losses, (loss) => loss.size);

	return !losses.length ? figure("Lost", "Nothing", "all was decoded", "good") :
		figure("Lost", counted(sumOf(losses, (loss) => loss.count || 1), "time"),
			size ? `at least ${sizeText(size)}` : "counts may be too low", "bad");
}

/** @returns {Child} */
function lossCard() {
	const items = linesOf("loss").map((loss) => element("li", {},
		element("strong", {}, loss.what, loss.binary && ` for ${loss.binary}`),
		span("remark", dotted(loss.count && counted(loss.count, "time"), loss.size && sizeText(loss.size))),
		div("", loss.cause, loss.cure && `; ${loss.cure}`)));

	return items.length > 0 && card("What was lost", "The figures on this page lack it",
		element("ul", { class: "notes losses", tabindex: 0 }, items));
}

/**
 * @param {Child} [more]
 * @returns {Child}
 */
function omissionCard(more) {
	const { filters } = linesOf("report")[0];
	const code = linesOf("code");
	const lineless = code.filter((row) => !row.problem && !row.has_lines).map((row) => baseName(row.binary));
	const texts = [
		filters && `Only what these options select is counted: ${filters}.`,
		more,
		...linesOf("omission").map((row) => row.text),
		...code.map((row) => row.problem && `No names or code for ${row.binary}: ${row.problem}.`),
		lineless.length > 0 &&
			`No source lines or inlined functions, for lack of debug information: ${lineless.join(", ")}.`,
	].filter(Boolean);

	return texts.length > 0 && card("Left out of this page", null,
		element("ul", { class: "notes" }, texts.map((text) => element("li", {}, text))));
}

/** @returns {Child} */
function threadFigure() {
	const threads = sumOf(linesOf("threads"), (input) => input.count);
	const timed = timedThreads(timedInputs()[0]);

	return threads > 0 && figure("Threads", grouped(threads), !timed.length ? "no timestamps" :
		`over ${timeText(maxOf(timed, (lane) => lane.start + lane.thread.duration), timed[0].thread.time_unit)}`);
}

/** @returns {HTMLElement} */
function binaryCard() {
	return card("Binaries", null, table(linesOf("binary"), [
		{
			title: "Binary", style: "name", value: (row) => row.binary,
			cell: ({ binary }) => span("symbol", swatch(binary), element("a",
				{ href: linkTo({ view: "functions", q: baseName(binary) }), title: binary }, baseName(binary))),
		},
		numberColumn("Instructions", (row) => row.instructions, "minor"),
		shareColumn("Share", (row) => row.instructions, totalInstructions()),
	], { shown: SUMMARY_ROWS }));
}

/** @returns {Child} */
function threadCard() {
	const threads = linesOf("thread");

	return threads.length > 1 && card("Threads", null, table(threads, [
		{
			title: "Thread", style: "name", value: threadName,
			cell: (thread) => link({ view: "flame", thread: threads.indexOf(thread) }, threadName(thread)),
		},
		numberColumn("Instructions", (thread) => thread.instructions, "minor"),
		shareColumn("Share", (thread) => thread.instructions, tracedInstructions()),
	], { shown: SUMMARY_ROWS }));
}

/** @returns {Child} */
function branchCard() {
	return hasLines("branch") && card("Two-way branches", "by how often they went their rarer way",
		table(linesOf("branch"), [
			{ title: "Branch", style: "name", value: placeName, cell: (row) => codeLink(row, placeName(row)) },
			{ title: "Line", style: "quiet minor", value: lineName },
			numberColumn("Runs", (row) => row.taken + row.not_taken, "minor"),
			{
				title: "Taken", value: (row) => row.taken,
				cell: (row) => shareBar(row.taken, row.taken + row.not_taken, "cool"),
			},
		], { shown: SUMMARY_ROWS }));
}

/** @returns {HTMLElement} */
function summaryView() {
	const { ranking } = model();
	const total = totalInstructions();
	const unranked = total - sumOf(linesOf("function"), (row) => row.instructions);

	return div("stack",
		div("figures",
			figure("Instructions", scaled(total, ["", " k", " M", " G", " T"], 4), `exactly ${grouped(total)}`),
			figure("Functions", grouped(ranking.length),
				`in ${grouped(linesOf("binary").length)} ${linesOf("binary").length > 1 ? "binaries" : "binary"}`),
			threadFigure(), inputFigure(), lossFigure()),
		lossCard(),
		hasLines("thread") && card("Calls", link({ view: "flame" }, "Open the flame graph"), flamePreview()),
		div("grid",
			card("Busiest functions", link({ view: "functions" }, "All functions"),
				table(ranking.slice(0, SUMMARY_ROWS), [
					FUNCTION_COLUMN,
					numberColumn("Instructions", (func) => func.self, "minor"),
					shareColumn("Share", (func) => func.self, total),
				])),
			branchCard(), timingCard(), binaryCard(), threadCard()),
		omissionCard(unranked > 0 && `The ranking stops after ${counted(linesOf("function").length, "function")}; ` +
			`the others ran ${percent(unranked, total)} of the instructions.`));
}
