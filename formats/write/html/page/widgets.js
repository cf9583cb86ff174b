// The small parts that views are made of.

/**
 * @param {string} title
 * @param {Child} remark
 * @param {(Child | Child[])[]} content
 * @returns {HTMLElement}
 */
function card(title, remark, ...content) {
	return element("section", { class: "card" },
		element("header", {}, element("h2", {}, title), remark && span("remark", remark)),
		...content);
}

/** @type {(...content: Child[]) => HTMLElement} */
const notice = (...content) => element("p", { class: "notice" }, ...content);

/** @type {(text: string) => HTMLElement} */
const badge = (text) => span("badge", text);

/** @type {(place: Place, ...content: Child[]) => HTMLElement} */
const link = (place, ...content) => element("a", { href: linkTo(place) }, ...content);

/** @type {(place: Place, text: string) => HTMLElement} */
const linkButton = (place, text) => element("a", { class: "button", href: linkTo(place) }, text);

/**
 * @param {string} text
 * @param {() => unknown} action
 * @param {Attributes} [attributes]
 * @returns {HTMLButtonElement}
 */
function button(text, action, attributes = { class: "button" }) {
	const made = element("button", { type: "button", ...attributes }, text);

	made.addEventListener("click", action);
	return made;
}

/**
 * A headline figure.
 * @param {string} label
 * @param {string} value
 * @param {string} [remark]
 * @param {string} [tone] "good" or "bad"
 * @returns {HTMLElement}
 */
function figure(label, value, remark, tone = "") {
	return div(`figure ${tone}`, span("label", label), span("value", value), span("remark", remark));
}

/**
 * A share, as a bar and in figures.
 * @param {number} part
 * @param {number} whole
 * @param {string} [tone]
 * @returns {HTMLElement}
 */
function shareBar(part, whole, tone = "") {
	const style = `--share:${clamp(part / whole || 0, 0, 1)}`;

	return span(`share ${tone}`, element("i", { style }), span("", percent(part, whole)));
}

/**
 * Says which keys do what.
 * @param {Record<string, string>} meanings By keys, with spaces between them.
 * @returns {HTMLElement}
 */
function keyHints(meanings) {
	return div("hints", Object.entries(meanings).map(([keys, meaning]) =>
		span("", keys.split(" ").map((key) => element("kbd", {}, key)), meaning)));
}

/**
 * A field for the parameter "q". Enter and the down arrow go on to the results.
 * @param {string} label
 * @param {() => unknown} changed
 * @param {Place} [reset] What typing changes besides.
 * @returns {HTMLElement}
 */
function searchBox(label, changed, reset = {}) {
	const input = element("input",
		{ type: "search", placeholder: label, "aria-label": label, spellcheck: "false" });

	input.value = parameter("q");
	input.addEventListener("input", () => {
		remember({ q: input.value, ...reset });
		changed();
	});
	input.addEventListener("keydown", (event) => {
		if (event.key === "Enter" || event.key === "ArrowDown") {
			event.preventDefault();
			focusView();
		}
	});
	return input;
}

/**
 * A menu for a parameter. Its first choice is the default.
 * @param {string} name
 * @param {string} label
 * @param {string[][]} choices Each is a value and its text.
 * @param {() => unknown} changed
 * @returns {HTMLSelectElement}
 */
function menu(name, label, choices, changed) {
	const select = element("select", { "aria-label": label }, choices.map(([value, text]) =>
		element("option", { value, selected: value === parameter(name) }, text)));

	select.addEventListener("change", () => {
		remember({ [name]: select.value });
		changed();
	});
	return select;
}

/**
 * Gives the keyboard to the view's main part.
 * @returns {void}
 */
function focusView() {
	const main = document.querySelector("[data-main][tabindex], [data-main] [tabindex='0']");

	(main instanceof HTMLElement ? main : byId("view")).focus({ preventScroll: true });
}
