// A function's source beside its instructions. Selecting in one marks its counterpart in the other.

/**
 * A line of source, with the instructions that come from it or are inlined at it.
 * @typedef {{count: number, rows: number[], element?: HTMLElement}} SourceLine
 */

// The browser lays out only the groups that are in sight.
const ROWS_A_GROUP = 100;

/** @type {(lines: [number, string | null][]) => boolean} */
const hasText = (lines) => lines.some(([, text]) => text !== null);

/**
 * @param {HTMLElement[]} rows
 * @returns {HTMLElement[]}
 */
function inGroups(rows) {
	return Array.from({ length: Math.ceil(rows.length / ROWS_A_GROUP) }, (_, i) => {
		const group = rows.slice(i * ROWS_A_GROUP, (i + 1) * ROWS_A_GROUP);

		return element("div", { class: "group", style: `--rows:${group.length}` }, group);
	});
}

/**
 * @param {number} count
 * @param {number} highest
 * @param {string} [ifZero]
 * @returns {HTMLElement}
 */
function heatCell(count, highest, ifZero = "") {
	return element("span", { class: "count", style: `--heat:${Math.sqrt(count / highest) || 0}` },
		count ? grouped(count) : ifZero);
}

/**
 * Scrolls a pane, and nothing around it, until a row is in sight.
 * @param {HTMLElement} pane
 * @param {HTMLElement | undefined} row
 * @returns {void}
 */
function reveal(pane, row) {
	const margin = 3 * FRAME_HEIGHT;
	const top = row ? row.getBoundingClientRect().top - pane.getBoundingClientRect().top : margin;
	const excess = top - clamp(top, margin, pane.clientHeight - margin);

	pane.scrollTop += Math.abs(excess) > margin ? top - pane.clientHeight / 2 : excess;
}

class CodePanes {
	/**
	 * @param {ListingEntry} entry
	 * @param {Listing} listing
	 */
	constructor(entry, listing) {
		this.entry = entry;
		this.listing = listing;
		this.highest = maxOf(listing.rows, (row) => row[2]);
		/** @type {Map<string, SourceLine>} */
		this.lines = new Map();
		listing.rows.forEach((row, index) => this.addToLines(row, index));
		this.highestLine = maxOf([...this.lines.values()], (line) => line.count);
		/** @type {SourceLine[]} Those that have code, as they are shown. */
		this.shownLines = [];
		this.rows = listing.rows.map((row, index) => this.instructionRow(row, index));
		this.source = this.pane("source", "Source", listing.sources.flatMap((source) => this.sourceRows(source)));
		this.code = this.pane("instructions", "Instructions", this.rows);
		this.code.dataset.main = "";
		this.details = element("div", { class: "details", role: "status" });
		this.row = 0;
		/** @type {SourceLine | undefined} */
		this.line = undefined;
		/** @type {HTMLElement[]} */
		this.marked = [];
		this.listen();
	}

	/**
	 * @param {ListingRow} row
	 * @returns {Position[]} The innermost first.
	 */
	inlineStack(row) {
		const stack = [];

		for (let number = row[3]; number; number = stack[stack.length - 1].caller || 0)
			stack.push(this.listing.positions[number - 1]);
		return stack;
	}

	/** @type {(position: {file?: string, line: number}) => SourceLine} */
	lineAt({ file, line }) {
		const found = this.lines.get(`${line}:${file}`) || { count: 0, rows: [] };

		this.lines.set(`${line}:${file}`, found);
		return found;
	}

	/** @type {(row: ListingRow, index: number) => void} */
	addToLines(row, index) {
		for (const line of new Set(this.inlineStack(row).map((position) => this.lineAt(position)))) {
			line.count += row[2];
			line.rows.push(index);
		}
	}

	/** @type {(row: ListingRow) => string} */
	addressOf([offset]) {
		return hex(this.entry.start + BigInt(offset));
	}

	/** @type {(target: Target) => Child} */
	targetLink(target) {
		const offset = target.address && target.binary === this.entry.binary ?
			BigInt(target.address) - this.entry.start : -1n;
		const isInside = offset >= 0 && this.entry.start + offset < this.entry.end;
		const text = isInside ? `+${hex(offset)}` : target.address ? placeName({ ...target, binary: "" }) : "[no code]";
		const place = isInside ? { view: "code", binary: target.binary, at: target.address } : codePlace(target);

		return span("target", place ? element("a", { href: linkTo(place), tabindex: -1 }, text) : text,
			!!target.count && ` (${grouped(target.count)})`);
	}

	/** @type {(row: ListingRow, index: number) => HTMLElement} */
	instructionRow(row, index) {
		const [offset, text, runs, , taken, targets = [], targetCount = 0] = row;
		const [mnemonic, operands = ""] = text.split(/ (.*)/);
		const [position] = this.inlineStack(row);
		const inlined = position && !!position.caller && position.function;
		const next = this.listing.rows[index + 1];
		const skipped = (next ? next[0] : Number(this.entry.end - this.entry.start)) - offset;
		const endsBlock = !text || row.length > 4;

		return element("div", { class: `row${runs ? "" : " idle"}${endsBlock ? " ends" : ""}`, "data-row": index },
			heatCell(runs, this.highest, "·"),
			span("taken", typeof taken === "number" && runs > 0 && shareBar(taken, runs, "cool")),
			span("number", `+${hex(offset)}`),
			!text ? span("text", `${grouped(skipped)} bytes that never ran`) :
				span("text", span("mnemonic", mnemonic), " ", operands,
					targets.map((target) => this.targetLink(target)),
					targetCount > targets.length && span("target", `${targetCount - targets.length} more`)),
			inlined && span("origin", inlined));
	}

	/** @type {(source: Listing["sources"][0]) => HTMLElement[]} */
	sourceRows({ file, lines }) {
		const title = element("div", { class: "row file", title: file },
			element("strong", {}, baseName(file)), hasText(lines) ? file : `not found at ${file}`);

		return [title, ...lines.map(([number, text], i) => {
			const line = this.lineAt({ file, line: number });
			const hasCode = line.rows.length > 0;
			const endsPart = i + 1 < lines.length && lines[i + 1][0] > number + 1;

			line.element = element("div", {
				class: `row${hasCode && !line.count ? " idle" : ""}${endsPart ? " ends" : ""}`,
				"data-line": hasCode && this.shownLines.push(line) - 1,
			}, heatCell(line.count, this.highestLine, hasCode ? "·" : ""), span("number", String(number)),
			span("text", highlighted(text || "")));
			return line.element;
		})];
	}

	/** @type {(style: string, label: string, rows: HTMLElement[]) => HTMLElement} */
	pane(style, label, rows) {
		const digits = grouped(style === "source" ? this.highestLine : this.highest).length;

		return element("div", {
			class: `listing scroller ${style}`, tabindex: 0, role: "application", "aria-label": label,
			style: `--digits:${digits}`,
		}, inGroups(rows));
	}

	/** @returns {void} */
	listen() {
		const shared = {
			h: () => this.selectRow(this.hottest()),
			i: () => this.selectLevel(parameter("level") ? Number(parameter("level")) + 1 : 0),
		};

		this.code.addEventListener("click", (event) => {
			const row = targetOf(event, "[data-row]");

			if (row)
				this.selectRow(Number(row.dataset.row));
		});
		this.source.addEventListener("click", (event) => {
			const row = targetOf(event, "[data-line]");

			if (row)
				this.selectLine(Number(row.dataset.line));
		});
		onKeys(this.code, {
			...listKeys((rows) => this.selectRow(this.row + rows)),
			ArrowLeft: () => this.source.focus(),
			Enter: () => this.rows[this.row].querySelectorAll("a").forEach((target, i) => i || target.click()),
			...shared,
		});
		onKeys(this.source, {
			...listKeys((rows) => this.selectLine((this.line ? this.shownLines.indexOf(this.line) : -1) + rows)),
			ArrowRight: () => this.code.focus(),
			...shared,
		});
	}

	/** @returns {number} */
	hottest() {
		return this.listing.rows.findIndex((row) => row[2] === this.highest);
	}

	/**
	 * Selects a line, and its busiest instruction.
	 * @param {number} index
	 * @returns {void}
	 */
	selectLine(index) {
		const line = this.shownLines[clamp(index, 0, this.shownLines.length - 1)];
		const rows = this.listing.rows;

		this.selectRow(line.rows.reduce((best, row) => rows[row][2] > rows[best][2] ? row : best), line);
	}

	/**
	 * @param {number} index
	 * @param {SourceLine} [chosen] One of its inline stack. By default, the innermost in the function's own file.
	 * @returns {void}
	 */
	selectRow(index, chosen) {
		this.row = clamp(index, 0, this.rows.length - 1);

		const row = this.listing.rows[this.row];
		const stack = this.inlineStack(row);
		const own = stack.find(({ file }) => file === stack[stack.length - 1].file);
		const line = this.line = chosen || (own && this.lineAt(own));
		const lineElement = line && line.element;

		for (const marked of this.marked)
			marked.classList.remove("selected", "related");
		this.marked = [this.rows[this.row], ...(line ? line.rows : []).map((other) => this.rows[other]),
			...stack.flatMap((position) => this.lineAt(position).element || [])];
		for (const marked of this.marked)
			marked.classList.add(marked === this.rows[this.row] || marked === lineElement ? "selected" : "related");
		reveal(this.code, this.rows[this.row]);
		reveal(this.source, lineElement);
		remember({ binary: this.entry.binary, at: this.addressOf(row),
			level: chosen && stack.findIndex((position) => this.lineAt(position) === chosen) });
		this.describe(row, stack);
	}

	/** @type {(level: number) => void} Shows a line of the instruction's inline stack; 0 is the innermost. */
	selectLevel(level) {
		const stack = this.inlineStack(this.listing.rows[this.row]);

		if (stack[level % stack.length])
			this.selectRow(this.row, this.lineAt(stack[level % stack.length]));
	}

	/** @type {(row: ListingRow, stack: Position[]) => void} */
	describe(row, stack) {
		const [, , runs, , taken] = row;

		fill(this.details, span("code", this.addressOf(row)),
			span("", runs ? `ran ${counted(runs, "time")}` : "never ran", typeof taken === "number" && runs > 0 &&
				`: taken ${grouped(taken)}, not taken ${grouped(runs - taken)}`),
			span("remark", stack.flatMap((position, level) => [level > 0 && " inlined in ",
				button([position.function, lineName(position)].join(" "), () => this.selectLevel(level),
					{ tabindex: -1, "aria-pressed": String(this.lineAt(position) === this.line) })])));
	}
}

/**
 * @param {ListingEntry} entry
 * @param {Listing} listing
 * @returns {HTMLElement}
 */
function listingTitle(entry, listing) {
	const { binary } = linesOf("code")[entry.binary];
	const func = model().functions.find((each) =>
		each.binary === binary && each.type !== "inlined" && each.address === hex(entry.start));
	const name = listing.function ? briefName(listing.function) : `${baseName(binary)}+${hex(entry.start)}`;
	const instructions = sumOf(listing.rows, (row) => row[2]);

	return div("toolbar", element("h2", { class: "code clipped", title: listing.function }, name),
		span("remark", dotted(baseName(binary), counted(instructions, "instruction"),
			percent(instructions, totalInstructions()), !listing.function && "no symbol says where it ends")),
		func && func.total !== undefined && linkButton({ view: "functions", fn: func.id }, "Callers and callees"));
}

/**
 * @param {HTMLElement} view
 * @param {ListingEntry} entry
 * @param {Listing} listing
 * @returns {void}
 */
function showListing(view, entry, listing) {
	const panes = new CodePanes(entry, listing);
	const hasInlined = listing.positions.some((position) => position.caller);
	const counts = hasInlined ? "instructions run, with those inlined at the line" : "instructions run";
	const lacksText = listing.sources.length > 0 && !listing.sources.some(({ lines }) => hasText(lines));
	const level = parameter("level");
	const offset = listingAt(entry.binary, parameter("at")) === entry ? BigInt(parameter("at")) - entry.start : -1;

	fill(view, listingTitle(entry, listing),
		div(lacksText ? "panes without-text" : "panes",
			listing.sources.length > 0 && card("Source", counts, panes.source),
			card("Instructions", "times run, and each branch's taken share", panes.code)),
		panes.details,
		keyHints({
			"↑ ↓": "select", "← →": "change pane", Enter: "follow a branch", h: "hottest",
			...hasInlined && { i: "next level of inlining" },
		}));
	panes.selectRow(offset < 0 ? panes.hottest() : listing.rows.filter((row) => row[0] <= offset).length - 1);
	if (level)
		panes.selectLevel(Number(level));
	focusView();
}

/** @returns {HTMLElement} */
function codeView() {
	const entry = listingAt(Number(parameter("binary")), parameter("at")) || listingEntries()[0];
	const view = element("div", { class: "screen", "aria-busy": true });

	unpackListing(entry)
		.then((listing) => view.isConnected && showListing(view, entry, listing))
		.catch((error) => fill(view, notice(`The listing cannot be shown: ${error}`)))
		.finally(() => view.removeAttribute("aria-busy"));
	return view;
}
