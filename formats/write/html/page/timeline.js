// Threads over time: when each ran, its exceptions and losses, and the long calls of one of them.

/** @typedef {{thread: Thread, start: number}} Lane */
/** @typedef {NonNullable<Thread["series"]>[0]} Series */

const ZOOM_STEP = 1.5;
const PIXELS_A_TICK = 90;
const PIXELS_A_BAR = 2;

/**
 * Inputs have clocks of their own, so a timeline is of one.
 * @param {number} input
 * @returns {Lane[]} Each starts so long after the first.
 */
function timedThreads(input) {
	const threads = linesOf("thread").filter((thread) => thread.series && thread.input === input);
	const origins = threads.map((thread) => BigInt(thread.origin));
	const first = origins.reduce((a, b) => a < b ? a : b, origins[0]);

	return threads.map((thread, i) => ({ thread, start: Number(origins[i] - first) }));
}

const timedInputs = lazy(() => [...new Set(linesOf("thread").flatMap((thread) => thread.series ? thread.input : []))]);

/** @type {(series: Series) => number} */
const seriesTotal = ({ buckets }) => sumOf(rowsOf(buckets, 2), ([, count]) => count);

/** @type {(name: string, count: number) => string} */
const seriesText = (name, count) => `${name.replace(/^\[|\]$/g, "")} × ${grouped(count)}`;

class Timeline {
	/** @param {Lane[]} lanes */
	constructor(lanes) {
		this.lanes = lanes;
		this.unit = lanes[0].thread.time_unit;
		this.end = maxOf(lanes, (lane) => lane.start + lane.thread.duration) || 1;
		this.lane = chosenItem("lane", lanes) || lanes[0];
		this.from = 0;
		this.width = this.end;
		this.axis = div("track axis");
		this.rows = div("lanes");
		this.details = element("div", { class: "details", role: "status" });
		this.root = element("div", {
			class: "timeline scroller", tabindex: 0, "data-main": true, role: "application",
			"aria-label": "Timeline. Plus and minus zoom, and the arrow keys pan and choose a thread.",
		}, div("lane ruler", div("title"), this.axis), this.rows);
		this.listenToKeys();
		this.listenToPointer();
		onResize(this.root, () => this.draw());
		this.show(Number(parameter("from")) || 0, Number(parameter("width")) || this.end);
	}

	/** @returns {void} */
	listenToKeys() {
		/** @type {(step: number) => void} */
		const changeLane = (step) => this.choose(this.lanes[this.lanes.indexOf(this.lane) + step]);

		onKeys(this.root, {
			"+": () => this.zoom(1 / ZOOM_STEP),
			"=": () => this.zoom(1 / ZOOM_STEP),
			"-": () => this.zoom(ZOOM_STEP),
			ArrowLeft: () => this.show(this.from - this.width / 5, this.width),
			ArrowRight: () => this.show(this.from + this.width / 5, this.width),
			ArrowUp: () => changeLane(-1),
			ArrowDown: () => changeLane(1),
			Escape: () => this.zoom(Infinity),
		});
	}

	/** @returns {void} */
	listenToPointer() {
		/** @type {(event: MouseEvent) => number} */
		const shareAt = (event) => (event.clientX - this.axis.getBoundingClientRect().left) / this.axis.clientWidth;
		let grabbed = 0;

		this.root.addEventListener("wheel", (event) => {
			if (!event.ctrlKey && !event.metaKey)
				return;
			event.preventDefault();
			this.zoom(ZOOM_STEP ** clamp(event.deltaY / 50, -1, 1), shareAt(event));
		}, { passive: false });
		this.root.addEventListener("pointerdown", (event) => {
			grabbed = this.from + shareAt(event) * this.width;
		});
		this.root.addEventListener("pointermove", (event) => {
			if (event.buttons && event.movementX)
				this.show(grabbed - shareAt(event) * this.width, this.width);
		});
	}

	/**
	 * @param {number} factor
	 * @param {number} [anchor] The part of the view that stays where it is.
	 * @returns {void}
	 */
	zoom(factor, anchor = 0.5) {
		const width = clamp(this.width * factor, 1, this.end);

		this.show(this.from + (this.width - width) * anchor, width);
	}

	/** @type {(from: number, width: number) => void} */
	show(from, width) {
		this.width = clamp(Math.round(width), Math.min(10, this.end), this.end);
		this.from = clamp(Math.round(from), 0, this.end - this.width);
		this.draw();
		remember({ from: this.from || "", width: this.width < this.end ? this.width : "" });
	}

	/** @type {(lane: Lane | undefined) => void} */
	choose(lane) {
		if (!lane)
			return;
		this.lane = lane;
		remember({ lane: this.lanes.indexOf(lane) });
		this.draw();
		this.rows.children[this.lanes.indexOf(lane)].children[0].scrollIntoView({ block: "nearest" });
	}

	/** @returns {number} */
	get pixels() {
		return this.axis.clientWidth || innerWidth;
	}

	/** @type {(time: number) => string} As many digits as tell the view's times apart. */
	timeText(time) {
		return timeText(time, this.unit, clamp(Math.ceil(Math.log10(time / this.width)) + 3, 3, 15));
	}

	/** @returns {void} */
	draw() {
		const { thread } = this.lane;

		fill(this.axis, this.ticks());
		fill(this.rows, this.lanes.map((lane) => this.laneRow(lane)));
		fill(this.details, span("symbol", threadName(thread)), span("remark", dotted(
			`${this.timeText(this.from)} to ${this.timeText(this.from + this.width)}`,
			thread.too_short && `calls up to ${timeText(thread.too_short, this.unit)} are left out`,
			"times between timestamps are estimates")));
	}

	/** @returns {HTMLElement[]} At multiples of 1, 2 or 5. */
	ticks() {
		const least = Math.max(1, this.width * PIXELS_A_TICK / this.pixels);
		const decade = 10 ** Math.floor(Math.log10(least));
		const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) || 10);
		const first = Math.ceil(this.from / step);
		const end = this.from + this.width - least / 2; // a later label would be cut

		return Array.from({ length: Math.ceil(end / step) - first }, (_, i) =>
			element("span", { style: `left:${100 * ((first + i) * step - this.from) / this.width}%` },
				this.timeText((first + i) * step)));
	}

	/** @type {(lane: Lane) => HTMLElement} */
	laneRow(lane) {
		const isSelected = lane === this.lane;
		// Each kind of exception has its own strip in the selected lane, and all share one elsewhere.
		const strips = groupBy(lane.thread.series || [], ({ name, type }) => isSelected ? name : type);
		const title = div("title", span("clipped", threadName(lane.thread)),
			span("remark", percent(lane.thread.instructions, tracedInstructions())));

		title.addEventListener("click", () => this.choose(lane));
		return div(`lane${isSelected ? " selected" : ""}`, title,
			div("track", [...strips.values()].flatMap((series) => [
				isSelected && div("remark", seriesText(series[0].name, seriesTotal(series[0]))),
				this.strip(lane, series),
			]), isSelected && this.calls(lane)));
	}

	/**
	 * Spreads a series over the bars of a strip.
	 * @param {Lane} lane
	 * @param {Series} series
	 * @returns {Float64Array}
	 */
	bars({ thread, start }, { type, buckets }) {
		const bars = new Float64Array(Math.ceil(this.pixels / PIXELS_A_BAR));
		const scale = bars.length / this.width;
		// Exceptions and losses are not divided.
		const size = type === "instruction" ? thread.period * scale : 1;

		for (let at = 0; at < buckets.length; at += 2) {
			const exact = (start + buckets[at] * thread.period - this.from) * scale;
			const left = type === "instruction" ? exact : Math.floor(exact);

			for (let bar = Math.max(0, Math.floor(left)); bar < Math.min(bars.length, left + size); bar++)
				bars[bar] += buckets[at + 1] * (Math.min(bar + 1, left + size) - Math.max(bar, left)) / size;
		}
		return bars;
	}

	/**
	 * @param {Lane} lane
	 * @param {Series[]} series Of one type.
	 * @returns {HTMLElement}
	 */
	strip(lane, series) {
		const { type } = series[0];
		const parts = series.map((each) => this.bars(lane, each));
		const sums = Array.from(parts[0], (_, bar) => sumOf(parts, (part) => part[bar]));
		const highest = Math.max(...sums);
		const lowest = type === "instruction" ? 4 : 50; // percent, so that one exception shows
		const outline = sums.map((sum, bar) => {
			const top = sum ? (1 - sum / highest) * (100 - lowest) : 100;

			return `${100 * bar / sums.length}% ${top}%,${100 * (bar + 1) / sums.length}% ${top}%`;
		});
		const strip = div(`strip ${type}`, element("i", { style: `clip-path:polygon(0 100%,${outline},100% 100%)` }));

		strip.addEventListener("mousemove", ({ offsetX }) => {
			const bar = Math.floor(offsetX / PIXELS_A_BAR);

			fill(this.details, span("symbol", threadName(lane.thread)),
				span("remark", `near ${this.timeText(this.from + this.width * bar / sums.length)}: `,
					series.flatMap(({ name }, i) => parts[i][bar] ? seriesText(name, Math.ceil(parts[i][bar])) : [])
						.join(", ") || "nothing"));
		});
		return strip;
	}

	/** @type {(lane: Lane) => HTMLElement} */
	calls({ thread, start }) {
		const chart = div("flame");
		const pixels = this.pixels;
		let levels = 0;

		for (const [time, duration, depth, frame] of rowsOf(thread.calls, 4)) {
			const func = model().frames[frame];
			const left = Math.max(0, (start + time - this.from) / this.width);
			const width = Math.min(1, (start + time + duration - this.from) / this.width) - left;

			if (!func || width * pixels < NARROWEST_FRAME)
				continue;

			const box = chart.appendChild(frameBox(func, left, width, depth, pixels));

			box.addEventListener("mouseover", () => fill(this.details, functionLabel(func),
				span("remark", `${timeText(duration, this.unit)}, from ${this.timeText(start + time)}`)));
			box.addEventListener("dblclick", () => this.show(start + time, duration));
			levels = Math.max(levels, depth + 1);
		}
		chart.style.height = `${levels * FRAME_HEIGHT}px`;
		return chart;
	}
}

/**
 * @param {Lane[]} lanes
 * @returns {HTMLElement} What the strips show, with the totals of all threads.
 */
function timelineLegend(lanes) {
	const byType = groupBy(lanes.flatMap((lane) => lane.thread.series || []), (series) => series.type);

	return div("legend", [...byType].map(([type, series]) =>
		span("", element("i", { class: `swatch ${type}` }), counted(sumOf(series, seriesTotal), type))));
}

/** @returns {HTMLElement} */
function timelineView() {
	const inputs = timedInputs();
	const lanes = timedThreads(chosenItem("input", inputs) || inputs[0]);
	const timeline = new Timeline(lanes);

	return div("screen",
		div("toolbar",
			inputs.length > 1 &&
				menu("input", "Input", inputs.map((input, i) => [String(i), linesOf("input")[input].name]), showView),
			button("Zoom in", () => timeline.zoom(1 / ZOOM_STEP ** 2)),
			button("Zoom out", () => timeline.zoom(ZOOM_STEP ** 2)),
			button("Reset", () => timeline.zoom(Infinity)), timelineLegend(lanes)),
		div("card", timeline.details, timeline.root),
		keyHints({ "+ -": "zoom, or Ctrl and the wheel", "← →": "pan, or drag", "↑ ↓": "thread", Esc: "reset" }));
}
