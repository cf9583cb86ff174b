// The reader's place. It lives in the URL's fragment, so that Back, reloading and links keep it.

/** @typedef {Record<string, string | number | undefined>} Place */

/** @type {() => URLSearchParams} */
const parameters = () => new URLSearchParams(location.hash.slice(1));

/** @type {(name: string) => string} */
const parameter = (name) => parameters().get(name) || "";

/**
 * The item that a parameter numbers, if it does.
 * @template T
 * @param {string} name
 * @param {T[]} items
 * @returns {T | undefined}
 */
function chosenItem(name, items) {
	return /^\d+$/.test(parameter(name)) ? items[Number(parameter(name))] : undefined;
}

/**
 * @param {Place} changes An empty value removes its parameter.
 * @param {URLSearchParams} place
 * @returns {string}
 */
function fragmentWith(changes, place) {
	for (const [name, value] of Object.entries(changes))
		if (value === undefined || value === "")
			place.delete(name);
		else
			place.set(name, String(value));
	return `#${place}`;
}

/** @type {(place: Place) => string} */
const linkTo = (place) => fragmentWith(place, new URLSearchParams());

/**
 * Notes a change that the view shows by itself.
 * @param {Place} changes
 * @returns {void}
 */
function remember(changes) {
	history.replaceState(null, "", fragmentWith(changes, parameters()));
}

/**
 * The same, for a step that Back undoes.
 * @param {Place} changes
 * @returns {void}
 */
function rememberStep(changes) {
	history.pushState(null, "", fragmentWith(changes, parameters()));
}
