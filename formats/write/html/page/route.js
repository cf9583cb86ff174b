// The reader's place. It lives in the URL's fragment, so that Back, reloading and links keep it.

/** @typedef {Record<string, string | number | undefined>} Place */

// Browsers refuse to change a URL more often than this, in milliseconds. A key that is held would.
const URL_PAUSE = 150;

/** The place runs ahead of the fragment that the URL was last seen with. */
const route = { place: new URLSearchParams(location.hash.slice(1)), fragment: location.hash, pause: 0 };

/** @type {(name: string) => string} */
const parameter = (name) => route.place.get(name) || "";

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
 * @param {URLSearchParams} [from]
 * @returns {URLSearchParams}
 */
function placeWith(changes, from) {
	const place = new URLSearchParams(from);

	for (const [name, value] of Object.entries(changes))
		if (value === undefined || value === "")
			place.delete(name);
		else
			place.set(name, String(value));
	return place;
}

/** @type {(changes: Place, from?: URLSearchParams) => string} */
const linkTo = (changes, from) => `#${placeWith(changes, from)}`;

/** @returns {void} */
function updateUrl() {
	route.pause = 0;
	// If the URL has changed by itself, a link is being followed.
	if (location.hash !== route.fragment || `${route.place}` === location.hash.slice(1))
		return;
	history.replaceState(null, "", `#${route.place}`);
	route.fragment = location.hash;
	route.pause = setTimeout(updateUrl, URL_PAUSE);
}

/**
 * Notes a change that the view shows by itself.
 * @param {Place} changes
 * @returns {void}
 */
function remember(changes) {
	route.place = placeWith(changes, route.place);
	if (!route.pause)
		updateUrl();
}

/**
 * The same, for a step that Back undoes.
 * @param {Place} changes
 * @returns {void}
 */
function rememberStep(changes) {
	updateUrl();
	history.pushState(null, "", linkTo(changes, route.place));
	readUrl();
}

/** @returns {void} */
function readUrl() {
	route.fragment = location.hash;
	route.place = new URLSearchParams(location.hash.slice(1));
}
