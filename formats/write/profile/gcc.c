/* The gcov file that GCC's -fauto-profile reads, made of little-endian words. */
#include "formats/write/profile/advice.h"
#include "formats/write/profile/writers.h"

#define GCOV_MAGIC	UINT32_C(0x67636461)
#define TAG_NAMES	UINT32_C(0xaa000000)
#define TAG_FUNCTIONS	UINT32_C(0xac000000)
#define TAG_MODULES	UINT32_C(0xae000000)
#define TAG_WORKING_SET UINT32_C(0xaf000000)

enum {
	WORD_SIZE = 4,
	FIRST_GCC_WITH_VERSION_2 = 12, /* whose strings are counted in bytes, and not padded */
	HISTOGRAM_OF_INDIRECT_CALLS = 7,
	WORKING_SET_SIZE = 128 * 3 * WORD_SIZE,
};

struct writer {
	struct bytes functions;
	struct table numbers; /* of a name, from 1 */
	ARRAY(const char *) names;
};

static void put_word(struct bytes *bytes, uint64_t value)
{
	bytes_put_le(bytes, value, WORD_SIZE);
}

/* GCC's are signed. */
static void put_counter(struct bytes *bytes, uint64_t value)
{
	bytes_put_le(bytes, MIN(value, INT64_MAX), sizeof(value));
}

static size_t number_of(struct writer *writer, const char *name)
{
	size_t number = TABLE_NUMBER(&writer->numbers, (uintptr_t)name, 0, &writer->names, name);

	writer->functions.failed |= !number;
	return number;
}

static void put_place(struct bytes *bytes, const struct sample_site *site)
{
	put_word(bytes, (uint32_t)site->offset << 16 | site->discriminator);
}

static void put_site(struct writer *writer, const struct sample_site *site)
{
	struct bytes *bytes = &writer->functions;

	put_place(bytes, site);
	put_word(bytes, site->targets.count);
	put_counter(bytes, site->count);
	ARRAY_FOR(target, &site->targets) {
		put_word(bytes, HISTOGRAM_OF_INDIRECT_CALLS);
		put_counter(bytes, number_of(writer, target->name));
		put_counter(bytes, target->count);
	}
}

static void put_instance(struct writer *writer, const struct sample_function *function)
{
	struct bytes *bytes = &writer->functions;
	size_t sites = 0, children = 0;

	ARRAY_FOR(site, &function->sites) {
		sites += site->has_code;
		children += site->inlined.count;
	}
	put_word(bytes, number_of(writer, function->name));
	put_word(bytes, sites);
	put_word(bytes, children);
	ARRAY_FOR(site, &function->sites)
		if (site->has_code)
			put_site(writer, site);
	ARRAY_FOR(site, &function->sites) {
		ARRAY_FOR(inlined, &site->inlined) {
			put_place(bytes, site);
			put_instance(writer, *inlined);
		}
	}
}

static void put_string(struct bytes *bytes, const char *text, uint32_t version)
{
	size_t size = strlen(text) + 1;
	size_t words = (size + WORD_SIZE - 1) / WORD_SIZE;

	put_word(bytes, version == 1 ? words : size);
	bytes_put(bytes, text, size);
	if (version == 1)
		bytes_put_zeros(bytes, words * WORD_SIZE - size);
}

static void put_section(struct bytes *file, uint32_t tag, const struct bytes *content)
{
	put_word(file, tag);
	put_word(file, content->count / WORD_SIZE);
	bytes_put(file, content->items, content->count);
	file->failed |= content->failed;
}

static void put_file(struct bytes *file, const struct writer *writer, uint32_t version)
{
	struct bytes names = { 0 };

	put_word(&names, 1 + writer->names.count);
	put_string(&names, "", version);
	ARRAY_FOR(name, &writer->names)
		put_string(&names, *name, version);
	put_word(file, GCOV_MAGIC);
	put_word(file, version);
	put_word(file, 0);
	put_section(file, TAG_NAMES, &names);
	put_section(file, TAG_FUNCTIONS, &writer->functions);
	ARRAY_FREE(&names);
	/* GCC wants these two, and uses neither. */
	put_word(file, TAG_MODULES);
	bytes_put_zeros(file, 2 * WORD_SIZE);
	put_word(file, TAG_WORKING_SET);
	put_word(file, WORKING_SET_SIZE / WORD_SIZE);
	bytes_put_zeros(file, WORKING_SET_SIZE);
}

enum tw_status write_gcc(struct out *out, const struct profile *profile)
{
	const struct sample_profile *samples = profile->samples;
	struct writer writer = { 0 };
	struct bytes file = { 0 };

	put_word(&writer.functions, samples->roots.count);
	ARRAY_FOR(root, &samples->roots) {
		put_counter(&writer.functions, (*root)->entries);
		put_instance(&writer, *root);
	}
	put_file(&file, &writer, samples->reader.version < FIRST_GCC_WITH_VERSION_2 ? 1 : 2);

	enum tw_status status = file.failed ? TW_ENOMEM : TW_OK;

	if (status == TW_OK)
		out_bytes(out, file.items, file.count);
	ARRAY_FREE(&file);
	ARRAY_FREE(&writer.functions);
	ARRAY_FREE(&writer.names);
	table_free(&writer.numbers);
	return status;
}

void advise_gcc(struct out *notes, const struct profile *profile, const struct next_files *files)
{
	if (profile->samples->producer.family == COMPILER_LLVM)
		advise_warning(notes, profile->binaries->binary,
			       "was built by clang, which inlines and numbers blocks in its own "
			       "way; use --format llvm, or profile a build by GCC");
	if (!files->profile)
		return;
	advise_command(notes, "gcc -O2 -g");
	advise_file(notes, "-fauto-profile=", files->profile);
	out_text(notes, " ...\n");
}
