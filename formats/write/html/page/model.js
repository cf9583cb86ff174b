// Joins the ranking of functions with the frames of the call trees.

/**
 * @typedef {object} Func
 * @property {number} id
 * @property {string} name
 * @property {string} fullName
 * @property {string} type named, unnamed, inlined, unreadable, exception, gap, or rest.
 * @property {string} [binary]
 * @property {string} [address]
 * @property {boolean} isRanked Then self is from the counts, which cover every thread.
 * @property {number} self
 * @property {number} [total]
 * @property {number} [calls]
 * @property {Lines["function_time"]} [time]
 * @property {Map<Func, Edge>} callers
 * @property {Map<Func, Edge>} callees
 */

/** @typedef {{instructions: number, calls: number}} Edge */

const totalInstructions = lazy(() => sumOf(linesOf("binary"), (row) => row.instructions));
const tracedInstructions = lazy(() => sumOf(linesOf("thread"), (thread) => thread.instructions));

/**
 * @param {CodePlace} place
 * @param {string} name
 * @returns {string} What a ranking's row and a frame of one function have in common.
 */
function functionKey({ binary, address, inlined, symbol, file, line }, name) {
	return JSON.stringify(inlined ? [binary, symbol, file, line || 0] : [binary, address || name]);
}

/**
 * @param {Map<string, Func>} known
 * @param {CodePlace} place
 * @param {string} name
 * @param {string} type
 * @returns {Func}
 */
function functionAt(known, place, name, type) {
	const key = functionKey(place, name);
	const func = known.get(key) || {
		id: known.size, name: briefName(name), fullName: name, type, binary: place.binary, address: place.address,
		isRanked: false, self: 0, callers: new Map(), callees: new Map(),
	};

	known.set(key, func);
	return func;
}

/**
 * @param {Map<string, Func>} known
 * @returns {void}
 */
function addRanked(known) {
	for (const row of linesOf("function")) {
		const func = functionAt(known, row, row.function || "[no symbol]",
			row.inlined ? "inlined" : row.function ? "named" : "rest");

		func.isRanked = true;
		func.self += row.instructions;
		func.calls = row.entries;
	}
}

/**
 * Code without a symbol is one row of the ranking, which its frames take their part of.
 * @param {Map<string, Func>} known
 * @returns {Func[]} By the ID of the frame.
 */
function addFrames(known) {
	/** @type {Func[]} */
	const frames = [];

	for (const frame of linesOf("frame")) {
		const func = frames[frame.id] = functionAt(known, frame, frame.name, frame.type);
		const rest = known.get(functionKey({ binary: frame.binary }, "[no symbol]"));

		func.name = briefName(frame.name);
		func.total = (func.total || 0) + frame.total;
		if (func.isRanked)
			continue;
		func.self += frame.self;
		if (frame.type !== "inlined")
			func.calls = (func.calls || 0) + frame.calls;
		if (rest && frame.type === "unnamed")
			rest.self -= Math.min(rest.self, frame.self);
	}
	return frames;
}

/**
 * @param {Func[]} frames
 * @returns {void}
 */
function addEdges(frames) {
	for (const { rows } of linesOf("edges"))
		for (const [from, to, instructions, calls] of rowsOf(rows, 4)) {
			const caller = frames[from], callee = frames[to];
			const edge = caller.callees.get(callee) || { instructions: 0, calls: 0 };

			edge.instructions += instructions;
			edge.calls += calls;
			caller.callees.set(callee, edge);
			callee.callers.set(caller, edge);
		}
}

const model = lazy(() => {
	/** @type {Map<string, Func>} */
	const known = new Map();

	addRanked(known);

	const frames = addFrames(known);

	for (const row of linesOf("function_time"))
		Object.assign(known.get(functionKey(row, row.function || "")) || {}, { time: row });

	const functions = [...known.values()];
	const selected = new Set(linesOf("binary").map((row) => row.binary));
	// Calls lead through all binaries, whatever --binary selects.
	const ranking = functions.filter((func) => selected.has(func.binary) && (func.self || func.total))
		.sort((a, b) => b.self - a.self);

	addEdges(frames);
	return { functions, frames, ranking };
});

const binaryHues = lazy(() => {
	const hues = [55, 245, 155, 305, 95, 200, 10, 130];

	return new Map(linesOf("binary").map((row, i) => [row.binary, hues[i % hues.length]]));
});

/**
 * The hue tells the binary. The name varies it, so that neighbours stand apart.
 * @param {{binary?: string, name: string}} func
 * @returns {string} For a style attribute.
 */
function colorOf({ binary, name }) {
	const hue = binaryHues().get(binary);
	let hash = 0;

	for (let i = 0; i < name.length; i++)
		hash = (hash * 31 + name.charCodeAt(i)) % 65521;
	return hue === undefined ? "--hue:260;--vivid:.1" :
		`--hue:${hue + (name ? hash % 29 - 14 : 0)};--shade:${(hash % 7 - 3) / 100}`;
}

/** @type {(binary: string | undefined) => HTMLElement} */
const swatch = (binary) => element("i", { class: "swatch", style: colorOf({ binary, name: "" }) });

/**
 * @param {Func} func
 * @param {string} [href] Empty for no link.
 * @returns {HTMLElement}
 */
function functionLabel(func, href = linkTo({ view: "functions", fn: func.id })) {
	const [scope, rest] = splitScope(func.name);
	const name = element(href ? "a" : "span", { class: "scoped", href: href || undefined, title: func.fullName },
		scope && span("scope", scope), span("", rest));

	return span("symbol", swatch(func.binary), name, func.type === "inlined" && badge("inlined"));
}

/** @type {Column<Func>} */
const FUNCTION_COLUMN =
	{ title: "Function", style: "name", value: (func) => func.name, cell: (func) => functionLabel(func) };

/**
 * "name+0x1c", or else the address.
 * @param {CodePlace} place
 * @returns {string}
 */
function placeName({ function: name, symbol_offset: offset, address }) {
	return name ? briefName(name) + (offset ? `+${hex(offset)}` : "") : address || "[no symbol]";
}

/** @type {(place: CodePlace) => string | undefined} */
const lineName = ({ file, line }) => file && `${baseName(file)}:${line}`;
