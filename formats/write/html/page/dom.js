// Makes elements. Every string becomes a text node or an attribute's value, and never markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * Spells out control characters, and those that turn the direction of writing.
 * @param {string} text
 * @returns {string}
 */
function printable(text) {
	// eslint-disable-next-line no-control-regex
	return text.replace(/[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
		(character) => `\\u{${character.charCodeAt(0).toString(16)}}`);
}

/**
 * Replaces the children of an element.
 * @template {Element} T
 * @param {T} parent
 * @param {(Child | Child[])[]} children
 * @returns {T}
 */
function fill(parent, ...children) {
	parent.replaceChildren();
	for (const child of children.flat())
		if (child)
			parent.append(typeof child === "string" ? printable(child) : child);
	return parent;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes Those that are false or undefined are left out.
 * @param {(Child | Child[])[]} children
 * @returns {HTMLElementTagNameMap[K]}
 */
function element(tag, attributes, ...children) {
	const made = document.createElement(tag);

	for (const [name, value] of Object.entries(attributes))
		if (value !== false && value !== undefined)
			made.setAttribute(name, printable(String(value)));
	return fill(made, ...children);
}

/** @type {(classes: string, ...children: (Child | Child[])[]) => HTMLElement} */
const div = (classes, ...children) => element("div", { class: classes }, ...children);

/** @type {(classes: string, ...children: (Child | Child[])[]) => HTMLElement} */
const span = (classes, ...children) => element("span", { class: classes }, ...children);

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * The innermost element that an event happened in, and that matches.
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
function targetOf(event, selector) {
	return event.target instanceof Element ? event.target.closest(selector) : null;
}

/**
 * Binds keys, by KeyboardEvent.key. The browser keeps its own combinations.
 * @param {HTMLElement} target
 * @param {Record<string, () => unknown>} actions
 * @returns {void}
 */
function onKeys(target, actions) {
	target.addEventListener("keydown", (event) => {
		const action = actions[event.key];
		const isTaken = event.defaultPrevented || targetOf(event, "input, select");

		if (!action || isTaken || event.ctrlKey || event.metaKey || event.altKey)
			return;
		event.preventDefault();
		action();
	});
}

/**
 * The keys that move through a list.
 * @param {(rows: number) => unknown} move
 * @returns {Record<string, () => unknown>}
 */
function listKeys(move) {
	const page = 20;

	return {
		ArrowDown: () => move(1),
		ArrowUp: () => move(-1),
		PageDown: () => move(page),
		PageUp: () => move(-page),
		End: () => move(Infinity),
		Home: () => move(-Infinity),
	};
}

/**
 * Calls back when an element has first been laid out, and whenever its width changes.
 * @param {HTMLElement} target
 * @param {() => unknown} resized
 * @returns {void}
 */
function onResize(target, resized) {
	let width = 0;

	new ResizeObserver(() => {
		if (target.isConnected && target.clientWidth !== width) {
			width = target.clientWidth;
			requestAnimationFrame(resized);
		}
	}).observe(target);
}
