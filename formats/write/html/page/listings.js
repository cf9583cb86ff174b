// Finds and unpacks listings. They are most of the file, so they are compressed in groups.

/**
 * A position in the source. If its function is inlined, caller numbers that of the call, from 1.
 * @typedef {{file?: string, line: number, function?: string, caller?: number}} Position
 */

/** @typedef {{binary?: number, address?: string, function?: string, symbol_offset?: number, count?: number}} Target */

/**
 * Offset, text, runs, a position from 1 or else 0; for a branch, how often it was taken (null if it
 * is not conditional), its commonest targets, and how many it has. Code that never ran may be a
 * row without text.
 * @typedef {[number, string, number, number, (number | null)?, Target[]?, number?]} ListingRow
 */

/**
 * @typedef {object} Listing
 * @property {string} [function]
 * @property {ListingRow[]} rows
 * @property {Position[]} positions
 * @property {{file: string, lines: [number, string | null][]}[]} sources
 */

/** @typedef {{binary: number, start: bigint, end: bigint, group: number, line: number}} ListingEntry */

/** The busiest first. */
const listingEntries = lazy(() => linesOf("listings").flatMap(({ index }, group) =>
	index.map(([start, size, binary], line) =>
		({ binary, start: BigInt(start), end: BigInt(start) + BigInt(size), group, line }))));

/**
 * @param {number} binary An index into the lines of kind "code".
 * @param {string} address
 * @returns {ListingEntry | undefined}
 */
function listingAt(binary, address) {
	const at = /^0x[\da-f]+$/.test(address) ? BigInt(address) : -1n;

	return listingEntries().find((entry) => entry.binary === binary && entry.start <= at && at < entry.end);
}

/**
 * @param {{binary?: string | number, address?: string}} code
 * @returns {Place | undefined} Where the page lists it, if it does.
 */
function codePlace({ binary, address }) {
	const index = typeof binary === "number" ? binary : linesOf("code").findIndex((row) => row.binary === binary);

	return address && listingAt(index, address) ? { view: "code", binary: index, at: address } : undefined;
}

/**
 * @param {Func} func
 * @returns {Place | undefined} Its listing or, if it is inlined, its busiest instruction.
 */
function functionCode(func) {
	const place = codePlace(func);

	return place && (func.type === "inlined" ? { ...place, level: 0 } : place);
}

/**
 * @param {Func | null} func
 * @returns {void}
 */
function openCode(func) {
	const place = func && functionCode(func);

	if (place)
		location.hash = linkTo(place);
}

/**
 * @param {CodePlace} code
 * @param {string} text
 * @returns {Child}
 */
function codeLink(code, text) {
	const place = codePlace(code);

	return place ? link(place, text) : text;
}

/**
 * @param {ListingEntry} entry
 * @returns {Promise<Listing>}
 */
async function unpackListing({ group, line }) {
	const bytes = Uint8Array.from(atob(linesOf("listings")[group].deflate), (byte) => byte.charCodeAt(0));
	const packed = /** @type {ReadableStream} */ (new Response(bytes).body);
	const text = await new Response(packed.pipeThrough(new DecompressionStream("deflate"))).text();

	return JSON.parse(text.split("\n")[line]);
}
