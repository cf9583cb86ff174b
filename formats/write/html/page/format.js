// Numbers and names as people read them.

const LONGEST_NAME = 40;
const GROUPED = new Intl.NumberFormat("en-US");

/** @type {(count: number) => string} */
const grouped = (count) => GROUPED.format(count);

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(...parts: (string | false | 0 | null | undefined)[]) => string} */
const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** @type {<T>(items: T[], value: (item: T) => number) => number} */
const sumOf = (items, value) => items.reduce((sum, item) => sum + value(item), 0);

/** @type {<T>(items: T[], value: (item: T) => number) => number} */
const maxOf = (items, value) => items.reduce((most, item) => Math.max(most, value(item)), 0);

/** @type {(path: string | undefined) => string} */
const baseName = (path = "") => path.slice(path.lastIndexOf("/") + 1);

/** @type {(address: bigint | number) => string} */
const hex = (address) => `0x${address.toString(16)}`;

/**
 * Replaces the brackets of one kind that follow a name, and what they hold.
 * @param {string} name
 * @param {string} brackets
 * @param {string} replacement
 * @returns {string}
 */
function withoutBrackets(name, [open, close], replacement) {
	let kept = "", depth = 0;

	for (const character of name) {
		const opens = character === open && (depth || !/(^|::|[^<] |operator<?)$/.test(kept.slice(-12)));

		if (opens && !depth)
			kept += replacement;
		if (opens || (depth && character === close))
			depth += opens ? 1 : -1;
		else if (!depth)
			kept += character;
	}
	return depth ? name : kept;
}

/**
 * A demangled name without its parameters and, if it is long, its templates' arguments.
 * @param {string} name
 * @returns {string}
 */
function briefName(name) {
	const isLong = name.length > LONGEST_NAME && /::|\(/.test(name);

	return withoutBrackets(isLong ? withoutBrackets(name, "<>", "<…>") : name, "()", "");
}

/**
 * @param {string} name
 * @returns {[string, string]} Its scope, with the colons, and the rest.
 */
function splitScope(name) {
	const [scope] = /^(?:(?:[^<>]|<[^<>]*>)*::)?/.exec(name) || [""];

	return [scope, name.slice(scope.length)];
}

/**
 * Only none is 0%, and only all is 100%.
 * @param {number} part
 * @param {number} whole
 * @returns {string}
 */
function percent(part, whole) {
	const share = 100 * part / whole;

	if (!part || part >= whole)
		return part ? "100%" : "0%";
	if (share < 0.05)
		return "<0.1%";
	return share >= 99.95 ? ">99.9%" : `${share.toFixed(1)}%`;
}

/**
 * A value in the largest unit that it fills.
 * @param {number} value
 * @param {string[]} units Each is 1000 of the one before.
 * @param {number} [digits]
 * @returns {string}
 */
function scaled(value, units, digits = 3) {
	const power = clamp(Math.floor(Math.log10(value || 1) / 3), 0, units.length - 1);

	return `${Number((value / 1000 ** power).toPrecision(digits))}${units[power]}`;
}

/** @type {(size: number) => string} */
const sizeText = (size) => scaled(size, [" bytes", " kB", " MB", " GB", " TB"]);

/**
 * @param {number} time
 * @param {string} unit "nanoseconds", "ticks" or "cycles"
 * @param {number} [digits]
 * @returns {string}
 */
function timeText(time, unit, digits) {
	return unit === "nanoseconds" ? scaled(time, [" ns", " µs", " ms", " s"], digits) :
		`${scaled(time, ["", "k", "M", "G"], digits)} ${unit}`;
}

/**
 * Tests texts for all the words of a query, in any case.
 * @param {string} query
 * @returns {(text: string) => boolean}
 */
function matcher(query) {
	const words = query.toLowerCase().split(/\s+/);

	return (text) => words.every((word) => text.toLowerCase().includes(word));
}
