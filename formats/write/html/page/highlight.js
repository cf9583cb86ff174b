// Colours a line of C, C++ or Rust. It sees one line at a time, so it only guesses at comments.

const KEYWORDS = "auto bool break case catch char class const constexpr continue default do double else enum " +
	"extern float fn for goto if impl inline int let long loop match mut namespace new pub return short signed " +
	"sizeof static struct switch template throw try typedef typename union unsigned void volatile while";

const TOKEN_STYLES = ["comment", "literal", "keyword"];
const TOKENS = new RegExp([
	/(\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?:\s.*|\/|$))/.source,
	/("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|\b\d[\w.]*)/.source,
	`(^\\s*#\\s*\\w+|\\b(?:${KEYWORDS.replace(/ /g, "|")})\\b)`,
].join("|"));

/**
 * @param {string} line
 * @returns {Child[]}
 */
function highlighted(line) {
	// split() gives the plain text before each token, and then each group of the expression.
	return line.split(TOKENS).map((part, i) => {
		const style = TOKEN_STYLES[i % (TOKEN_STYLES.length + 1) - 1];

		return part && style ? span(style, part) : part;
	});
}
