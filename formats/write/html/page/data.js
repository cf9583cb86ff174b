// The report's data, as JSON Lines. Rankings, timing and SPE's tables are those of `report --format jsonl`.
// The other kinds are the page's own, and may change with it.

/**
 * @typedef {{binary?: string, address?: string, file?: string, line?: number, function?: string,
 *   symbol?: string, symbol_offset?: number, inlined?: boolean, inlined_function?: string}} CodePlace
 * @typedef {{percent: number, count: number, mean_latency?: number}} Weight
 * @typedef {Weight & {loads: number, stores: number, from_peers: number, pid?: number,
 *   address: string, threads?: number, sharing?: string}} Accesses
 * @typedef {CodePlace & {instructions: number, entries?: number}} Ranked
 * @typedef {CodePlace & Weight & {event: string, command?: string}} HotSpot
 */

/**
 * A thread's calls and, if it has timestamps, its timeline. Arrays of numbers are rows end to end.
 * @typedef {object} Thread
 * @property {number} input
 * @property {number} [tid]
 * @property {string} [name]
 * @property {number} [cpu]
 * @property {number} [trace_id]
 * @property {number} instructions
 * @property {number[]} tree Parent (a row, from 1; 0 is the thread), frame, instructions, calls.
 * @property {string} time_unit
 * @property {string} origin What the times below count from.
 * @property {number} duration
 * @property {number} period The time that a bucket spans.
 * @property {{name: string, type: string, buckets: number[]}[]} [series] Bucket, count.
 * @property {number} too_short Calls up to this duration are left out.
 * @property {number[]} calls Time, duration, depth, frame.
 */

/**
 * @typedef {object} Lines
 * @property {{filters: string}} report
 * @property {{name: string, format: string, emulated?: boolean, size: number}} input
 * @property {{what: string, binary?: string, count: number, size: number, cause: string,
 *   cure?: string}} loss
 * @property {{text: string}} omission
 * @property {{binary: string, problem?: string, has_lines?: boolean}} code
 * @property {CodePlace & {id: number, name: string, type: string, self: number, total: number,
 *   calls: number}} frame
 * @property {{rows: number[]}} edges Caller, callee, instructions, calls.
 * @property {{count: number}} threads Of an input, with those that are left out.
 * @property {Thread} thread
 * @property {{index: [string, number, number][], deflate: string}} listings Start, size, binary.
 * @property {{unit: string, total: number, readings: number, instructions: number, widest: number,
 *   unmeasured: number}} timing
 * @property {CodePlace & {self: number, total: number, calls: number, shortest?: number,
 *   median?: number, longest?: number}} function_time
 * @property {Ranked} binary
 * @property {Ranked & HotSpot} function
 * @property {Ranked & HotSpot} line
 * @property {HotSpot} address
 * @property {CodePlace & {minority: number, taken: number, not_taken: number}} branch
 * @property {Weight & {name: string}} event_total
 * @property {{counter: string, op: string, count: number, mean: number, p50: number, p90: number,
 *   p99: number, max: number}} latency
 * @property {{from: number, to: number, count: number}} latency_bucket
 * @property {Weight & {data_source?: number, source?: string}} data_source
 * @property {Accesses} cache_line
 * @property {Accesses} page
 * @property {Accesses & CodePlace & {tid?: number, command?: string, reads?: string,
 *   writes?: string, code_address: string}} sharing
 */

/**
 * Does the work at the first call only.
 * @template T
 * @param {() => T} make
 * @returns {() => T}
 */
function lazy(make) {
	/** @type {T[]} */
	const made = [];

	return () => made.length ? made[0] : made[0] = make();
}

/**
 * @template T, K
 * @param {T[]} items
 * @param {(item: T) => K} keyOf
 * @returns {Map<K, T[]>}
 */
function groupBy(items, keyOf) {
	const groups = new Map();

	for (const item of items) {
		const key = keyOf(item);

		if (!groups.has(key))
			groups.set(key, []);
		groups.get(key).push(item);
	}
	return groups;
}

/**
 * Cuts an array of numbers into its rows.
 * @param {number[]} numbers
 * @param {number} width
 * @returns {number[][]}
 */
function rowsOf(numbers, width) {
	return Array.from({ length: numbers.length / width },
		(_, row) => numbers.slice(row * width, (row + 1) * width));
}

// Each line begins with its kind, so it is parsed only when a view needs it.
const UNPARSED = groupBy(String(byId("data").textContent).trim().split("\n"),
	(line) => line.split("\"", 4)[3]);
const PARSED = new Map();

/**
 * @template {keyof Lines} K
 * @param {K} kind
 * @returns {Lines[K][]}
 */
function linesOf(kind) {
	if (!PARSED.has(kind))
		PARSED.set(kind, (UNPARSED.get(kind) || []).map((line) => JSON.parse(line)));
	return PARSED.get(kind);
}

/** @type {(kind: keyof Lines) => boolean} */
const hasLines = (kind) => UNPARSED.has(kind);

/**
 * @param {Thread} thread
 * @returns {string}
 */
function threadName({ input, tid, name, cpu, trace_id: traceId }) {
	const where = cpu !== undefined ? `CPU ${cpu}` : traceId !== undefined && `trace ID ${hex(traceId)}`;
	const inputs = linesOf("input");

	return [name, where || tid, inputs.length > 1 && `in ${baseName(inputs[input].name)}`]
		.filter(Boolean).join(" ");
}
