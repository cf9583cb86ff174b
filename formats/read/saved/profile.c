/* Reads JSON Lines profiles, however their values are spaced, and any number in a row. */
#include "analysis/counts/saved_profile.h"
#include "analysis/names.h"
#include "formats/read/input.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <json.h>

#define UTF8_BOM     "\xef\xbb\xbf"
#define HEADER_START "{\"kind\":\"profile\""

enum {
	/*
	 * Of one value. Two paths of the greatest length, with every byte escaped and in hex too,
	 * take 64 KiB.
	 */
	MAX_VALUE_SIZE = 128 << 10,
	WINDOW_SIZE = 8 * MAX_VALUE_SIZE,
	/* The longest range that decoding gives is 2 MiB. */
	MAX_RANGE_SIZE = 16 << 20,
};

struct reading {
	const struct input *input;
	struct tw_capture *capture;
	struct saved_profile *profile;
	json_tokener *tokener;
	uint64_t line;	 /* on which the value begins */
	uint64_t offset; /* likewise */
	json_object *value;
	bool has_begun;
	bool awaits_end; /* the latest "profile" line promised an "end" line */
	bool has_ended;
	struct table binaries; /* a path and a build ID to 1 + an index into the profile's */
	struct table declared; /* a path to the same, by the latest "binary" line */
	char window[WINDOW_SIZE];
};

#define BAD_LINE(reading, format, ...)                                                     \
	FAIL((reading)->input->error, TW_EFORMAT,                                          \
	     "%s: line %" PRIu64 ": " format "; mend the line, or make the profile again", \
	     (reading)->input->name, (reading)->line, __VA_ARGS__)

/* NULL if the key is left out, or null. */
static json_object *member(const struct reading *reading, const char *key)
{
	return json_object_object_get(reading->value, key);
}

static enum tw_status refuse_member(const struct reading *reading, const char *key,
				    const char *wanted)
{
	json_object *value = member(reading, key);

	if (!value)
		return BAD_LINE(reading, "\"%s\" is missing", key);
	return BAD_LINE(reading, "\"%s\" is %.60s, which is not %s", key,
			json_object_to_json_string(value), wanted);
}

static enum tw_status get_text(const struct reading *reading, const char *key, const char **text)
{
	json_object *value = member(reading, key);
	bool is_text = json_object_is_type(value, json_type_string);

	*text = is_text ? json_object_get_string(value) : "";
	if (!is_text || strlen(*text) != (size_t)json_object_get_string_len(value))
		return refuse_member(reading, key, "text");
	return TW_OK;
}

/* Turns the text under a key from hex into what it stands for. False if it is no such thing. */
static bool decode_hex(const struct reading *reading, const char *key)
{
	json_object *value = member(reading, key);
	char bytes[MAX_VALUE_SIZE / 2];
	const char *hex;
	size_t size = 0;

	if (get_text(reading, key, &hex) != TW_OK)
		return false;
	for (; isxdigit((uint8_t)hex[0]) && isxdigit((uint8_t)hex[1]); hex += 2)
		bytes[size++] = (char)strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16);
	/* It is no longer than it was, so nothing is allocated. */
	return !*hex && size && json_object_set_string_len(value, bytes, (int)size);
}

/* Text that need not be UTF-8. Get it only once. */
static enum tw_status get_exact(const struct reading *reading, const char *key, const char **text)
{
	char exact_key[sizeof("to_binary" EXACT_KEY_SUFFIX)];

	TRY(get_text(reading, key, text));
	stpcpy(stpcpy(exact_key, key), EXACT_KEY_SUFFIX);
	if (!member(reading, exact_key))
		return TW_OK;
	return decode_hex(reading, exact_key)
		       ? get_text(reading, exact_key, text)
		       : refuse_member(reading, exact_key, "pairs of hex digits");
}

static enum tw_status get_address(const struct reading *reading, const char *key, uint64_t *address)
{
	const char *text;
	char *end;

	if (get_text(reading, key, &text) == TW_OK && strncasecmp(text, "0x", 2) == 0) {
		errno = 0;
		*address = strtoull(text, &end, 16);
		if (!errno && !*end)
			return TW_OK;
	}
	return refuse_member(reading, key, "an address such as \"0x40a1c\"");
}

/* Tools that keep numbers as doubles write 1e+17, and round 2^64 - 1 up. */
static enum tw_status get_count(const struct reading *reading, const char *key, uint64_t *count)
{
	json_object *value = member(reading, key);
	double number = json_object_get_double(value);

	if (number >= 0 && json_object_is_type(value, json_type_int)) {
		*count = json_object_get_uint64(value);
		return TW_OK;
	}
	if (number >= 0 && number <= (double)UINT64_MAX &&
	    json_object_is_type(value, json_type_double)) {
		*count = number >= (double)UINT64_MAX ? UINT64_MAX : (uint64_t)number;
		if (*count == UINT64_MAX || (double)*count == number)
			return TW_OK;
	}
	return refuse_member(reading, key, "a whole number from 0 up");
}

static enum tw_status get_optional_count(const struct reading *reading, const char *key,
					 uint64_t *count)
{
	return member(reading, key) ? get_count(reading, key, count) : TW_OK;
}

/* The build ID under a key, or NULL if that is left out. */
static enum tw_status get_build_id(const struct reading *reading, const char *key, const char **id)
{
	*id = NULL;
	if (member(reading, key) && (get_text(reading, key, id) != TW_OK || !is_build_id(*id)))
		return refuse_member(reading, key, "a build ID in hex");
	return TW_OK;
}

/* Naming a binary takes far more memory than its line has bytes. */
static enum tw_status check_names(const struct reading *reading)
{
	uint64_t names = reading->profile->binaries.count + reading->capture->losses.entries.count;

	return input_check_expansion(reading->input, reading->input->store.size,
				     names * SAVED_BINARY_COST);
}

/* Gives 1 + an index into the profile's binaries. */
static enum tw_status number_binary(struct reading *reading, const char *path, const char *build_id,
				    const char *checksum_key, uint64_t *number)
{
	struct saved_profile *profile = reading->profile;
	const char *checksum = "";

	if (member(reading, checksum_key) &&
	    (get_text(reading, checksum_key, &checksum) != TW_OK || !is_checksum(checksum)))
		return refuse_member(reading, checksum_key, "8 hex digits");

	struct string_key name = string_key(path);
	struct string_key id = string_key(build_id);
	uint64_t *known = table_put(&reading->binaries, name.a + id.b,
				    name.b + id.a + string_key(checksum).b);

	if (!known || !ARRAY_RESERVE(&profile->binaries, 1))
		return TW_ENOMEM;
	if (!*known) {
		TRY(check_names(reading));

		struct tw_binary *binary =
			input_saved_binary(reading->input, path, build_id, checksum);

		if (!binary)
			return TW_ENOMEM;
		profile->binaries.items[profile->binaries.count++] =
			(struct saved_binary){ binary, *build_id || *checksum };
		*known = profile->binaries.count;
	}
	*number = *known;
	return TW_OK;
}

/* A path alone is the binary of the latest "binary" line that has it. */
static enum tw_status get_binary(struct reading *reading, const char *path_key, const char *id_key,
				 const char *checksum_key, const struct tw_binary **binary)
{
	const char *build_id;
	const char *path;
	uint64_t number;

	TRY(get_exact(reading, path_key, &path));
	TRY(get_build_id(reading, id_key, &build_id));
	if (build_id) {
		TRY(number_binary(reading, path, build_id, checksum_key, &number));
	} else {
		struct string_key key = string_key(path);
		const uint64_t *declared = table_find(&reading->declared, key.a, key.b);

		if (!declared)
			return BAD_LINE(reading,
					"no \"binary\" line before it gives the build ID of %.200s",
					path);
		number = *declared;
	}
	*binary = reading->profile->binaries.items[number - 1].binary;
	return TW_OK;
}

static enum tw_status note_cut(struct reading *reading)
{
	reading->awaits_end = false;
	return input_saved_cut(reading->capture, reading->offset);
}

static enum tw_status take_header(struct reading *reading)
{
	bool sampled = json_object_get_boolean(member(reading, "sampled"));
	uint64_t version;

	TRY(get_count(reading, "version", &version));
	if (version > PROFILE_VERSION)
		return FAIL(reading->input->error, TW_EUNSUPPORTED,
			    "%s: line %" PRIu64 ": the profile is of version %" PRIu64
			    ", and this release reads up to version %d; use a newer tracewalk",
			    reading->input->name, reading->line, version, PROFILE_VERSION);
	if (!version)
		return refuse_member(reading, "version", "a version");
	if (reading->has_begun && sampled != reading->profile->base.sampled)
		return FAIL(reading->input->error, TW_EFORMAT,
			    "%s: line %" PRIu64
			    ": it joins SPE's samples and exact counts, which do "
			    "not add up; join one kind at a time",
			    reading->input->name, reading->line);
	if (reading->awaits_end)
		TRY(note_cut(reading));
	reading->profile->base.sampled = sampled;
	reading->awaits_end = json_object_get_boolean(member(reading, "has_end"));
	reading->has_begun = true;
	reading->has_ended = false;
	table_free(&reading->declared);
	return TW_OK;
}

static enum tw_status take_binary(struct reading *reading)
{
	const char *build_id;
	const char *path;

	TRY(get_exact(reading, "path", &path));
	TRY(get_build_id(reading, "build_id", &build_id));

	struct string_key key = string_key(path);
	uint64_t *number = table_put(&reading->declared, key.a, key.b);

	return number ? number_binary(reading, path, build_id ? build_id : "", "checksum", number)
		      : TW_ENOMEM;
}

static enum tw_status take_loss(struct reading *reading)
{
	struct saved_loss loss = { 0 };

	TRY(get_exact(reading, "reason", &loss.reason));
	if (member(reading, "path"))
		TRY(get_exact(reading, "path", &loss.path));
	if (member(reading, "detail"))
		TRY(get_exact(reading, "detail", &loss.detail));
	TRY(get_optional_count(reading, "times", &loss.count));
	TRY(get_optional_count(reading, "size", &loss.bytes));
	TRY(check_names(reading));
	return input_saved_loss(reading->input, reading->capture, &loss);
}

/* A second one is that of a profile which lacks its start. */
static enum tw_status take_end(struct reading *reading)
{
	if (reading->has_ended)
		TRY(note_cut(reading));
	reading->awaits_end = false;
	reading->has_ended = true;
	return TW_OK;
}

static enum tw_status get_isa(const struct reading *reading, enum tw_isa *isa)
{
	const char *name;

	TRY(get_text(reading, "isa", &name));
	for (*isa = 0; isa_name(*isa); ++*isa)
		if (strcasecmp(name, isa_name(*isa)) == 0)
			return TW_OK;
	return refuse_member(reading, "isa", "a64, a32 or t32");
}

static bool is_possible(const struct tw_range_count *range, uint64_t instructions)
{
	uint64_t size = range->end - range->start;

	return size <= MAX_RANGE_SIZE && range->last - range->start < size &&
	       range->end - range->last <= sizeof(uint32_t) &&
	       instructions <= size / sizeof(uint16_t) && size <= instructions * sizeof(uint32_t);
}

static enum tw_status take_range(struct reading *reading)
{
	struct tw_range_count range = { 0 };
	const struct tw_binary *binary;
	uint64_t instructions;

	TRY(get_binary(reading, "binary", "build_id", "checksum", &binary));
	TRY(get_address(reading, "start", &range.start));
	TRY(get_address(reading, "last", &range.last));
	TRY(get_address(reading, "end", &range.end));
	TRY(get_count(reading, "count", &range.count));
	TRY(get_count(reading, "not_taken", &range.not_taken));
	TRY(get_optional_count(reading, "mispredicted", &range.mispredicted));
	TRY(get_count(reading, "instructions", &instructions));
	TRY(get_isa(reading, &range.isa));
	if (!is_possible(&range, instructions))
		return BAD_LINE(reading, "%s",
				"\"start\", \"last\", \"end\" and \"instructions\" do not make a "
				"range within the limit of 16 MiB");
	range.instructions = (uint32_t)instructions;
	return count_table_add_range(&reading->profile->table, binary, &range);
}

static enum tw_status take_branch(struct reading *reading)
{
	struct tw_branch_count branch = { 0 };
	const struct tw_binary *binary;

	TRY(get_binary(reading, "binary", "build_id", "checksum", &binary));
	TRY(get_address(reading, "from", &branch.from));
	if (member(reading, "to") || member(reading, "to_binary")) {
		TRY(get_binary(reading, "to_binary", "to_build_id", "to_checksum",
			       &branch.to_binary));
		TRY(get_address(reading, "to", &branch.to));
	}
	TRY(get_count(reading, "count", &branch.count));
	TRY(get_optional_count(reading, "mispredicted", &branch.mispredicted));
	return count_table_add_branch(&reading->profile->table, binary, &branch);
}

static enum tw_status take_value(struct reading *reading)
{
	const char *kind = json_object_get_string(member(reading, "kind"));

	if (kind && strcasecmp(kind, "profile") == 0)
		return take_header(reading);
	if (!reading->has_begun)
		return FAIL(reading->input->error, TW_EFORMAT,
			    "%s: is JSON, but does not begin with a line of kind \"profile\"; give "
			    "a capture, or what 'tracewalk profile --format jsonl' wrote",
			    reading->input->name);
	TRY(get_text(reading, "kind", &kind));
	if (strcasecmp(kind, "range") == 0)
		return take_range(reading);
	if (strcasecmp(kind, "branch") == 0)
		return take_branch(reading);
	if (strcasecmp(kind, "loss") == 0)
		return take_loss(reading);
	if (strcasecmp(kind, "end") == 0)
		return take_end(reading);
	/* Later releases may add kinds. */
	return strcasecmp(kind, "binary") == 0 ? take_binary(reading) : TW_OK;
}

/* How much of the text is white space. Files that are joined can each bring a byte-order mark. */
static size_t blank_size(const char *text, size_t size)
{
	size_t at = 0;

	while (at < size) {
		if (isspace((uint8_t)text[at]))
			at++;
		else if (size - at >= strlen(UTF8_BOM) &&
			 memcmp(text + at, UTF8_BOM, strlen(UTF8_BOM)) == 0)
			at += strlen(UTF8_BOM);
		else
			break;
	}
	return at;
}

/*
 * Passes over a value that was cut: by the end of the file, or by a profile that cat put after it.
 */
static enum tw_status skip_cut_value(struct reading *reading, enum json_tokener_error error,
				     const char *text, size_t size, size_t *used)
{
	size_t parsed = json_tokener_get_parse_end(reading->tokener);
	const char *next = memmem(text + 1, MIN(size - 1, parsed + strlen(HEADER_START)),
				  HEADER_START, strlen(HEADER_START));

	if (error == json_tokener_error_depth)
		return BAD_LINE(reading, "its nesting is too deep, past the limit of %d",
				JSON_TOKENER_DEFAULT_DEPTH);
	if (!next && error != json_tokener_continue)
		return BAD_LINE(reading, "it is not JSON (%s)", json_tokener_error_desc(error));
	if (!next && size > MAX_VALUE_SIZE)
		return BAD_LINE(reading, "it is past the limit of %d KiB", MAX_VALUE_SIZE >> 10);
	*used = next ? (size_t)(next - text) : size;
	json_tokener_reset(reading->tokener);
	return note_cut(reading);
}

/* Takes the value that the text begins with, and says how long it was. */
static enum tw_status parse_value(struct reading *reading, const char *text, size_t size,
				  size_t *used)
{
	if (*text == '[')
		return FAIL(reading->input->error, TW_EFORMAT,
			    "%s: line %" PRIu64 ": it is a JSON array; turn it into lines with "
			    "jq -c '.[]'",
			    reading->input->name, reading->line);
	memory_watch();

	json_object *value =
		json_tokener_parse_ex(reading->tokener, text, (int)MIN(size, MAX_VALUE_SIZE));
	enum json_tokener_error error = json_tokener_get_error(reading->tokener);
	enum tw_status status;

	if (memory_ran_out()) {
		json_object_put(value);
		return TW_ENOMEM;
	}
	if (error != json_tokener_success)
		return skip_cut_value(reading, error, text, size, used);
	*used = json_tokener_get_parse_end(reading->tokener);
	reading->value = value;
	status = json_object_is_type(value, json_type_object)
			 ? take_value(reading)
			 : BAD_LINE(reading, "%s", "it is not a JSON object");
	json_object_put(value);
	return status;
}

static uint64_t count_lines(const char *text, size_t size)
{
	uint64_t lines = 0;

	for (size_t i = 0; i < size; i++)
		lines += text[i] == '\n';
	return lines;
}

static enum tw_status take_values(struct reading *reading)
{
	const struct store *store = &reading->input->store;

	for (uint64_t offset = 0; offset < store->size;) {
		size_t size = (size_t)MIN(store->size - offset, WINDOW_SIZE);
		/* A value that begins later may not be all in this window. */
		size_t safe = offset + size == store->size ? size : size - MAX_VALUE_SIZE - 1;
		size_t at = 0;

		TRY(store_read(store, offset, reading->window, size));
		while (at < safe) {
			const char *text = reading->window + at;
			size_t used = blank_size(text, size - at);

			reading->offset = offset + at;
			if (!used)
				TRY(parse_value(reading, text, size - at, &used));
			reading->line += count_lines(text, used);
			at += used;
		}
		offset += at;
	}
	reading->offset = store->size;
	return reading->awaits_end ? note_cut(reading) : TW_OK;
}

static bool is_utf16(const struct input *input)
{
	static const uint8_t starts[][4] = { { 0xff, 0xfe, '{', 0 }, { 0xfe, 0xff, 0, '{' } };

	return input->head_size >= sizeof(*starts) &&
	       (memcmp(input->head, starts[0], sizeof(*starts)) == 0 ||
		memcmp(input->head, starts[1], sizeof(*starts)) == 0);
}

static bool recognises(const struct input *input)
{
	static const char key[] = "\"kind\"";

	/* Trace has zeros in its sync points, and text has none. */
	return is_utf16(input) || (!memchr(input->head, 0, input->head_size) &&
				   memmem(input->head, input->head_size, key, strlen(key)));
}

static enum tw_status read_profile(const struct input *input, struct tw_capture *capture)
{
	struct reading *reading;
	enum tw_status status = TW_ENOMEM;

	if (is_utf16(input))
		return FAIL(input->error, TW_EFORMAT,
			    "%s: is JSON in UTF-16; convert it with iconv -f UTF-16 -t UTF-8",
			    input->name);
	capture->format = "JSON Lines profile";
	reading = calloc(1, sizeof(*reading));
	if (!reading)
		return TW_ENOMEM;
	reading->input = input;
	reading->capture = capture;
	reading->profile = saved_profile_new(capture);
	reading->line = 1;
	reading->tokener = json_tokener_new();
	if (reading->profile && reading->tokener)
		status = take_values(reading);
	if (status == TW_OK)
		status = saved_profile_verify(reading->profile);
	if (reading->tokener)
		json_tokener_free(reading->tokener);
	table_free(&reading->binaries);
	table_free(&reading->declared);
	free(reading);
	return status;
}

const struct input_reader profile_reader = { .recognises = recognises,
					     .read = read_profile,
					     .maps_code_files = true };
