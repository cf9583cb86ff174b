// Every function in a table, beside the callers and callees of the one that is selected.

/**
 * @param {string} title
 * @param {Func} func
 * @param {Map<Func, Edge>} edges
 * @returns {HTMLElement}
 */
function edgeTable(title, func, edges) {
	const rows = [...edges].map(([other, edge]) => ({ other, ...edge }))
		.sort((a, b) => b.instructions - a.instructions);

	return !rows.length ? notice(`No ${title.toLowerCase()} in the trace.`) : table(rows, [
		{
			title, style: "name", value: ({ other }) => other.name,
			cell: ({ other }) => functionLabel(other, linkTo({ fn: other.id }, route.place)),
		},
		numberColumn("Calls", (row) => row.calls || undefined),
		shareColumn("Of its total", (row) => row.instructions, func.total || 0),
	], { shown: 12 });
}

/**
 * @param {Func} func
 * @returns {Child[]}
 */
function functionDetails(func) {
	const code = functionCode(func);

	return [
		div("about",
			element("h2", { class: "code" }, func.name),
			func.fullName !== func.name && div("remark code signature", func.fullName),
			div("remark", dotted(func.binary, func.type === "inlined" ? "inlined" : func.address)),
			div("figures",
				figure("Self", percent(func.self, totalInstructions()), grouped(func.self)),
				func.total !== undefined &&
					figure("Total", percent(func.total, tracedInstructions()), grouped(func.total)),
				!!func.calls && figure("Calls", grouped(func.calls),
					`${grouped(Math.round((func.total || func.self) / func.calls))} per call`)),
			timingFigures(func),
			div("toolbar", code && linkButton(code, "Source and code"), func.total !== undefined &&
				linkButton({ view: "flame", fn: func.id }, "Flame graph"))),
		func.total !== undefined && edgeTable("Callers", func, func.callers),
		func.total !== undefined && edgeTable("Callees", func, func.callees),
	];
}

/** @returns {Column<Func>[]} */
function countColumns() {
	return [
		binaryColumn(),
		numberColumn("Calls", (func) => func.calls, "minor"),
		{
			...numberColumn("Instructions", (func) => func.self, "minor"),
			help: "Its own, without those of what it calls or has inlined",
		},
		shareColumn("Self", (func) => func.self, totalInstructions()),
		{
			title: "Total", value: (func) => func.total, help: "With all that it calls",
			cell: (func) => shareBar(func.total || 0, tracedInstructions(), "cool"),
		},
	];
}

/** @returns {HTMLElement} */
function functionsView() {
	const { functions, ranking } = model();
	const list = element("div", { class: "scroller", "data-main": true });
	const details = element("aside", { class: "card scroller", "aria-label": "The selected function" });
	const status = element("span", { class: "remark", role: "status" });

	/** @type {(func: Func) => void} */
	const select = (func) => {
		remember({ fn: func.id });
		fill(details, functionDetails(func));
	};

	const update = () => {
		const matches = matcher(parameter("q"));
		const isTimed = TIMING && parameter("by") === "time";
		const rows = (isTimed ? timedFunctions() : ranking)
			.filter((func) => matches(`${func.name} ${baseName(func.binary)}`));
		const selected = chosenItem("fn", functions) || rows[0] || ranking[0];

		fill(status, dotted(counted(rows.length, "function"), isTimed ? timingRemark() :
			`${percent(sumOf(rows, (func) => func.self), totalInstructions())} of the instructions`));
		fill(list, table(rows, [
			{ ...FUNCTION_COLUMN, cell: (func) => functionLabel(func, "") },
			...isTimed ? timingColumns() : countColumns(),
		], { id: "sort", selected, select, open: openCode }));
		fill(details, functionDetails(selected));
	};

	update();
	return div("screen",
		div("toolbar", searchBox("Filter by name or binary", update, { fn: "" }),
			TIMING && menu("by", "Measure", [["", "Instructions"], ["time", TIMING_NAME]], update), status),
		div("panes with-aside", div("card", list), details),
		keyHints({ "↑ ↓": "select", Enter: "source and code", "/": "filter" }));
}
