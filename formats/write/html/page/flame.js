// The flame graph: callers above their callees, each as wide as the instructions that it ran.

/**
 * @typedef {object} Stack
 * @property {number} id
 * @property {Func | null} func The root has none.
 * @property {Stack | null} parent
 * @property {Stack[]} children The widest first.
 * @property {number} depth
 * @property {number} start
 * @property {number} total
 * @property {number} calls
 */

const FRAME_HEIGHT = 20;
const NARROWEST_FRAME = 2;
const NARROWEST_LABEL = 28;
const PIXELS_A_LETTER = 6;
const PREVIEW_DEPTH = 10;
const CALLERS_IN_SIGHT = 6;

/**
 * Merges the call trees of threads.
 * @param {Thread[]} threads
 * @param {boolean} showsInlined
 * @param {Func} [top] Keeps only what ran under this function, whoever called it.
 * @returns {Stack[]} The root first, and every stack after its parent.
 */
function mergeStacks(threads, showsInlined, top) {
	const { frames, functions } = model();
	/** @type {Stack} */
	const root = { id: 0, func: null, parent: null, children: [], depth: 0, start: 0, total: 0, calls: 0 };
	const stacks = [root];
	/** @type {Map<number, Stack>} */
	const known = new Map();

	/** @type {(parent: Stack, func: Func) => Stack} */
	const childOf = (parent, func) => {
		const key = parent.id * functions.length + func.id;
		let stack = known.get(key);

		if (!stack) {
			stack = { ...root, id: stacks.length, func, parent, children: [], depth: parent.depth + 1 };
			known.set(key, stack);
			stacks.push(stack);
			parent.children.push(stack);
		}
		return stack;
	};

	for (const { tree } of threads)
		for (let at = 0, merged = [root]; at < tree.length; at += 4) {
			const parent = merged[tree[at]], func = frames[tree[at + 1]];
			const isHidden = top && parent === root ? func !== top : func.type === "inlined" && !showsInlined;
			const stack = isHidden ? parent : childOf(parent, func);

			stack.total += isHidden ? 0 : tree[at + 2];
			stack.calls += isHidden ? 0 : tree[at + 3];
			merged.push(stack);
		}
	root.total = top ? sumOf(root.children, (stack) => stack.total) : sumOf(threads, (thread) => thread.instructions);
	for (const stack of stacks)
		stack.children.sort((a, b) => b.total - a.total)
			.reduce((start, child) => (child.start = start) + child.total, stack.start);
	return stacks;
}

/**
 * One frame of a flame graph or a timeline.
 * @param {Func | null} func
 * @param {number} left From 0 to 1, as is the width.
 * @param {number} width
 * @param {number} depth
 * @param {number} pixels The width of the whole graph.
 * @returns {HTMLElement}
 */
function frameBox(func, left, width, depth, pixels) {
	const name = func ? func.name : "all";
	const fits = name.length * PIXELS_A_LETTER <= width * pixels;

	return element("div", {
		class: `frame ${func ? func.type : "root"}`,
		style: `left:${100 * left}%;width:${100 * width}%;top:${depth * FRAME_HEIGHT}px;` +
			colorOf(func || { name: "" }),
	}, width * pixels >= NARROWEST_LABEL && (fits ? name : splitScope(name)[1]));
}

/**
 * Fills a graph with the frames of a stack, its callers, and those callees that are wide enough.
 * @param {HTMLElement} graph
 * @param {Stack} zoomed
 * @param {number} deepest
 * @returns {Map<Stack, HTMLElement>}
 */
function drawFrames(graph, zoomed, deepest) {
	const pixels = graph.clientWidth || innerWidth;
	/** @type {Map<Stack, HTMLElement>} */
	const boxes = new Map();
	const visible = [zoomed];

	for (let caller = zoomed.parent; caller; caller = caller.parent) {
		const box = frameBox(caller.func, 0, 1, caller.depth, pixels);

		box.classList.add("caller");
		boxes.set(caller, box);
	}
	for (const stack of visible) {
		boxes.set(stack, frameBox(stack.func, (stack.start - zoomed.start) / zoomed.total,
			stack.total / zoomed.total, stack.depth, pixels));
		if (stack.depth < deepest)
			visible.push(...stack.children.filter((child) => child.total * pixels >= NARROWEST_FRAME * zoomed.total));
	}
	for (const [stack, box] of boxes)
		box.dataset.stack = String(stack.id);
	graph.style.height = `${(maxOf(visible, (stack) => stack.depth) + 1) * FRAME_HEIGHT}px`;
	fill(graph, [...boxes.values()]);
	return boxes;
}

const allStacks = lazy(() => mergeStacks(linesOf("thread"), true));

/** @returns {HTMLElement} The top of the graph. A click opens it there. */
function flamePreview() {
	const graph = element("div", { class: "flame preview", "aria-hidden": true });

	drawFrames(graph, allStacks()[0], PREVIEW_DEPTH);
	graph.addEventListener("click", (event) => {
		const box = targetOf(event, ".frame");

		location.hash = linkTo({ view: "flame", zoom: box ? box.dataset.stack : undefined });
	});
	return graph;
}

class FlameGraph {
	constructor() {
		this.graph = element("div", {
			class: "flame", tabindex: 0, "data-main": true, role: "application",
			"aria-label": "Flame graph. The arrow keys move, Enter zooms in, and Escape zooms out.",
		});
		this.scroller = div("scroller", this.graph);
		this.details = element("div", { class: "details", role: "status" });
		this.matched = element("span", { class: "remark", role: "status" });
		this.stacks = this.merge();
		this.zoomed = chosenItem("zoom", this.stacks) || this.stacks[0];
		this.selected = chosenItem("at", this.stacks) || this.zoomed;
		/** @type {Map<Stack, HTMLElement>} */
		this.boxes = new Map();
		/** @type {Stack[]} */
		this.matches = [];
		this.listen();
		this.draw();
	}

	/** @returns {Stack[]} */
	merge() {
		const thread = chosenItem("thread", linesOf("thread"));
		const top = chosenItem("fn", model().functions);

		return !thread && !top && !parameter("inlined") ? allStacks() :
			mergeStacks(thread ? [thread] : linesOf("thread"), !parameter("inlined"), top);
	}

	/** @returns {void} */
	listen() {
		/** @type {(event: Event) => Stack} */
		const stackOf = (event) => {
			const box = targetOf(event, ".frame");

			return box ? this.stacks[Number(box.dataset.stack)] : this.selected;
		};

		this.graph.addEventListener("click", (event) => this.zoom(stackOf(event)));
		this.graph.addEventListener("mouseover", (event) => this.describe(stackOf(event)));
		this.graph.addEventListener("mouseleave", () => this.describe(this.selected));
		onResize(this.graph, () => this.draw());
		onKeys(this.graph, {
			ArrowUp: () => this.select(this.selected.parent),
			ArrowDown: () => this.select(this.selected.children.find((child) => this.boxes.has(child))),
			ArrowLeft: () => this.select(this.neighbour(-1)),
			ArrowRight: () => this.select(this.neighbour(1)),
			Enter: () => this.zoom(this.selected),
			Escape: () => this.zoom(this.stacks[0]),
			c: () => openCode(this.selected.func),
			n: () => this.zoom(this.matches[(this.matches.indexOf(this.zoomed) + 1) % this.matches.length]),
		});
	}

	/**
	 * @param {number} step
	 * @returns {Stack | undefined}
	 */
	neighbour(step) {
		const row = [...this.boxes.keys()].filter((stack) => stack.depth === this.selected.depth);

		return row[row.indexOf(this.selected) + step];
	}

	/** @returns {void} After a change of threads or frames. */
	reload() {
		remember({ zoom: "", at: "" });
		this.stacks = this.merge();
		this.zoomed = this.selected = this.stacks[0];
		this.draw();
	}

	/**
	 * @param {Stack | undefined} stack
	 * @returns {void}
	 */
	zoom(stack) {
		if (!stack || stack === this.zoomed)
			return;
		rememberStep({ zoom: stack.id || "", at: "" });
		this.zoomed = this.selected = stack;
		this.draw();
	}

	/**
	 * @param {Stack | null | undefined} stack
	 * @returns {void}
	 */
	select(stack) {
		const box = stack && this.boxes.get(stack);

		if (!stack || !box)
			return;
		remember({ at: stack === this.zoomed ? "" : stack.id });
		this.selected = stack;
		this.mark();
		box.scrollIntoView({ block: "nearest" });
	}

	/** @returns {void} */
	mark() {
		for (const [stack, box] of this.boxes)
			box.classList.toggle("selected", stack === this.selected);
		this.describe(this.selected);
	}

	/** @returns {void} */
	draw() {
		this.boxes = drawFrames(this.graph, this.zoomed, Infinity);
		this.search();
		this.mark();
		this.scroller.scrollTop = (this.zoomed.depth - CALLERS_IN_SIGHT) * FRAME_HEIGHT;
	}

	/** @returns {void} A match inside another counts once. */
	search() {
		const query = parameter("q").trim();
		const matches = matcher(query);
		/** @type {Set<Func | null>} */
		const found = new Set(query ? model().functions.filter((func) => matches(func.name)) : []);
		const covered = new Uint8Array(this.stacks.length);

		this.matches = this.stacks.filter(({ id, func, parent }) => {
			const isInside = parent && covered[parent.id];

			covered[id] = isInside || Number(found.has(func));
			return covered[id] && !isInside;
		}).sort((a, b) => b.total - a.total);
		this.graph.classList.toggle("searching", !!query);
		for (const [stack, box] of this.boxes)
			box.classList.toggle("match", found.has(stack.func));
		fill(this.matched, query && `${percent(sumOf(this.matches, (stack) => stack.total), this.stacks[0].total)} ` +
			`in ${counted(this.matches.length, "stack")}`);
	}

	/**
	 * @param {Stack} stack
	 * @returns {void}
	 */
	describe({ func, total, calls }) {
		const code = func && functionCode(func);

		fill(this.details, func ? functionLabel(func) : span("symbol", "All stacks"),
			span("remark", dotted(func && baseName(func.binary), counted(total, "instruction"),
				percent(total, tracedInstructions()), calls && counted(calls, "call"))),
			code && link(code, "Source and code"));
	}
}

/** @returns {HTMLElement} */
function flameView() {
	const flame = new FlameGraph();
	const threads = linesOf("thread");
	const top = chosenItem("fn", model().functions);
	const reload = () => flame.reload();

	return div("screen",
		div("toolbar", searchBox("Search functions", () => flame.search()),
			threads.length > 1 && menu("thread", "Thread",
				[["", "All threads"], ...threads.map((thread, i) => [String(i), threadName(thread)])], reload),
			model().functions.some((func) => func.type === "inlined") && menu("inlined", "Inlined functions",
				[["", "With inlined functions"], ["no", "Without inlined functions"]], reload),
			top && menu("fn", "Stacks", [[String(top.id), `Under ${top.name}`], ["", "All stacks"]], reload),
			button("Reset zoom", () => flame.zoom(flame.stacks[0])), flame.matched),
		div("card", flame.details, flame.scroller),
		keyHints({
			"← ↑ ↓ →": "move", Enter: "zoom in", Esc: "zoom out", "/": "search", n: "next match", c: "source and code",
		}));
}
