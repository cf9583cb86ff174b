// Cycles or time by function, where the trace measures either.

const [TIMING] = linesOf("timing");
const TIMING_NAME = TIMING && TIMING.unit === "cycles" ? "Cycles" : "Time";

/** @type {(duration: number) => string} In a table, whose remark names cycles or ticks. */
const durationText = (duration) => TIMING.unit === "nanoseconds" ? timeText(duration, TIMING.unit) : grouped(duration);

/** @returns {string} How coarse the measure is. */
function timingRemark() {
	const { unit, total, readings, instructions, unmeasured } = TIMING;

	return dotted(timeText(total, unit) + (unit === "cycles" ? "" : " on and off the CPU"),
		`measured every ${timeText(total / readings, unit)} and ` +
			`${counted(Math.round(instructions / readings), "instruction")} on average, so shorter calls are estimates`,
		unmeasured && `${counted(unmeasured, "instruction")} not measured`);
}

/**
 * @param {string} title
 * @param {"self" | "total" | "shortest" | "median" | "longest"} key
 * @param {(duration: number) => Child} show
 * @param {string} [style]
 * @returns {Column<Func>}
 */
function timingColumn(title, key, show, style) {
	/** @type {(func: Func) => number | undefined} */
	const value = ({ time }) => time && time[key];

	return { title, style, value, cell: (func) => show(value(func) || 0) };
}

/** @returns {Column<Func>[]} */
function timingColumns() {
	return [
		timingColumn("Shortest", "shortest", durationText, "number minor"),
		timingColumn("Median", "median", durationText, "number minor"),
		timingColumn("Longest", "longest", durationText, "number minor"),
		timingColumn(TIMING_NAME, "self", durationText, "number minor"),
		timingColumn("Self", "self", (self) => shareBar(self, TIMING.total)),
		timingColumn("Total", "total", (total) => shareBar(total, TIMING.total, "cool")),
	];
}

/**
 * @param {Func} func
 * @returns {Child}
 */
function timingFigures({ time }) {
	const unit = TIMING_NAME.toLowerCase();

	return time && div("figures",
		figure(`Self ${unit}`, percent(time.self, TIMING.total), durationText(time.self)),
		figure(`Total ${unit}`, percent(time.total, TIMING.total), durationText(time.total)),
		time.calls > 0 && figure("Median call", durationText(time.median || 0),
			`${durationText(time.shortest || 0)} to ${durationText(time.longest || 0)}`));
}

/** @type {(func: Func) => number} */
const selfTime = ({ time }) => time ? time.self : 0;

/** With exceptions and code that is missing, which take time and no instructions. */
const timedFunctions = lazy(() => {
	const ranked = new Set(model().ranking);

	return model().functions.filter((func) => func.time && (ranked.has(func) || !func.address))
		.sort((a, b) => selfTime(b) - selfTime(a));
});

/** @returns {Child} */
function timingCard() {
	return TIMING && card(`${TIMING_NAME} by function`, link({ view: "functions", by: "time" }, "All functions"),
		table(timedFunctions().slice(0, SUMMARY_ROWS), [
			FUNCTION_COLUMN,
			timingColumn("Median call", "median", durationText, "number minor"),
			timingColumn("Self", "self", (self) => shareBar(self, TIMING.total)),
		]), notice(timingRemark()));
}
