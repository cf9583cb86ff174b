// Tables that sort by any column, grow on demand, and take the arrow keys.

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: T) => number | string | undefined} value What it sorts by, and by default shows.
 * @property {(row: T) => Child | Child[]} [cell]
 * @property {string} [style] Classes: "number", "name", "quiet", and "minor" for wide screens only.
 * @property {string} [help]
 */

/**
 * @template T
 * @typedef {object} TableOptions
 * @property {string} [id] The parameter that keeps its order. Without one it does not sort.
 * @property {number} [shown] How many rows it begins with.
 * @property {T} [selected]
 * @property {(row: T) => unknown} [select] Follows the row that has the focus.
 * @property {(row: T) => unknown} [open] For Enter. The default follows the row's first link.
 */

const SUMMARY_ROWS = 10;
const MORE_ROWS = 200;

/** @type {<T>(title: string, value: (row: T) => number | undefined, style?: string) => Column<T>} */
const numberColumn = (title, value, style = "") => ({ title, value, style: `number ${style}` });

/** @type {<T>(title: string, value: (row: T) => number, whole: number, style?: string) => Column<T>} */
const shareColumn = (title, value, whole, style = "") =>
	({ title, value, style, cell: (row) => shareBar(value(row), whole) });

/** @type {<T extends {binary?: string}>() => Column<T>} */
const binaryColumn = () => ({
	title: "Binary",
	style: "quiet minor",
	value: (row) => baseName(row.binary),
	cell: (row) => element("span", { class: "clipped", title: row.binary }, baseName(row.binary)),
});

/**
 * Numbers sort downwards and texts upwards, unless the order begins with a minus.
 * @template T
 * @param {T[]} rows
 * @param {Column<T>[]} columns
 * @param {string} order A column's title.
 * @returns {T[]}
 */
function sortedRows(rows, columns, order) {
	const column = columns.find(({ title }) => title === order.replace(/^-/, ""));
	const sign = order.startsWith("-") ? -1 : 1;

	if (!column)
		return rows;
	return rows.slice().sort((left, right) => {
		const a = column.value(left), b = column.value(right);

		if (a === undefined || b === undefined)
			return Number(a === undefined) - Number(b === undefined);
		return sign * (typeof a === "number" ? Number(b) - a : Number(a > b) - Number(a < b));
	});
}

/** @template T */
class Table {
	/**
	 * @param {Column<T>[]} columns Those without a value in any row are left out.
	 * @param {T[]} rows
	 * @param {TableOptions<T>} options
	 */
	constructor(columns, rows, options) {
		this.columns = columns.filter(({ value }) =>
			rows.some((row) => value(row) !== undefined && value(row) !== ""));
		this.given = this.rows = rows;
		this.options = options;
		this.selected = options.selected;
		this.headings = this.columns.map((column) => this.heading(column));
		this.body = element("tbody", {});
		this.more = button("", () => this.focusRow(this.body.rows.length), { class: "more" });
		this.root = div("table", element("table", {},
			element("thead", {}, element("tr", {}, this.headings)), this.body), this.more);
		this.listen();
		this.sort();
	}

	/** @returns {string} */
	get order() {
		return (this.options.id && parameter(this.options.id)) || "";
	}

	/**
	 * @param {Column<T>} column
	 * @returns {HTMLElement}
	 */
	heading({ title, style, help }) {
		const id = this.options.id;

		return element("th", { class: style, scope: "col", title: help }, !id ? title : button(title, () => {
			remember({ [id]: this.order === title ? `-${title}` : title });
			this.sort();
		}, {}));
	}

	/** @returns {number} -1 unless it is shown. */
	selectedIndex() {
		return this.rows.slice(0, this.body.rows.length).indexOf(/** @type {T} */ (this.selected));
	}

	/** @returns {void} */
	listen() {
		const current = () => this.selectedIndex();

		this.body.addEventListener("focusin", (event) => {
			const line = targetOf(event, "tr");

			if (line instanceof HTMLTableRowElement)
				this.select(line);
		});
		this.body.addEventListener("dblclick", () => this.open());
		onKeys(this.body, {
			...listKeys((rows) => this.focusRow(
				rows === Infinity ? this.body.rows.length - 1 : current() + rows)),
			Enter: () => this.open(),
		});
	}

	/** @returns {void} */
	sort() {
		this.rows = sortedRows(this.given, this.columns, this.order);
		this.columns.forEach(({ title, value }, i) => {
			const isText = this.rows.some((row) => typeof value(row) === "string");

			this.headings[i].setAttribute("aria-sort", ![title, `-${title}`].includes(this.order) ?
				"none" : isText === (this.order === title) ? "ascending" : "descending");
		});
		fill(this.body);
		this.grow(this.options.shown || MORE_ROWS);
		// The focus selects, so it goes to no row while the selected one is out of sight.
		this.body.tabIndex = 0;
		if (this.selectedIndex() >= 0 || !this.options.select)
			this.mark(this.body.rows[Math.max(this.selectedIndex(), 0)]);
	}

	/**
	 * @param {number} count
	 * @returns {void}
	 */
	grow(count) {
		const shown = this.body.rows.length;

		for (const row of this.rows.slice(shown, shown + count))
			this.body.append(element("tr", { tabindex: -1 }, this.columns.map(({ value, cell, style }) => {
				const plain = value(row);

				return element("td", { class: style }, plain === undefined ? "" :
					cell ? cell(row) : typeof plain === "number" ? grouped(plain) : plain);
			})));
		// The table is one stop for Tab, and Enter follows a row's link.
		for (const anchor of this.body.querySelectorAll("a"))
			anchor.tabIndex = -1;
		this.more.hidden = this.body.rows.length === this.rows.length;
		fill(this.more, `Show more of ${grouped(this.rows.length)}`);
	}

	/**
	 * @param {number} index
	 * @returns {void}
	 */
	focusRow(index) {
		if (index >= this.body.rows.length)
			this.grow(MORE_ROWS);
		this.body.rows[clamp(index, 0, this.body.rows.length - 1)].focus();
	}

	/**
	 * @param {HTMLTableRowElement} line
	 * @returns {void}
	 */
	mark(line) {
		for (const other of this.body.querySelectorAll("[tabindex='0']")) {
			other.setAttribute("tabindex", "-1");
			other.removeAttribute("aria-current");
		}
		this.body.tabIndex = -1;
		line.tabIndex = 0;
		if (this.options.select)
			line.setAttribute("aria-current", "true");
	}

	/**
	 * @param {HTMLTableRowElement} line
	 * @returns {void}
	 */
	select(line) {
		const row = this.rows[line.sectionRowIndex];

		this.mark(line);
		if (row !== this.selected && this.options.select)
			this.options.select(row);
		this.selected = row;
	}

	/** @returns {void} */
	open() {
		const anchor = this.body.querySelector("[tabindex='0'] a");

		if (this.options.open && this.selected)
			this.options.open(this.selected);
		else if (anchor instanceof HTMLElement)
			anchor.click();
	}
}

/**
 * @template T
 * @param {T[]} rows
 * @param {Column<T>[]} columns
 * @param {TableOptions<T>} [options]
 * @returns {HTMLElement}
 */
function table(rows, columns, options = {}) {
	return rows.length ? new Table(columns, rows, options).root : notice("None.");
}
