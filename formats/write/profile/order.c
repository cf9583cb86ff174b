/* Ordering files, a name a line: of symbols for lld, and of sections for gold. */
#include "analysis/profile/function_order.h"
#include "formats/write/profile/advice.h"
#include "formats/write/profile/writers.h"
#include "formats/write/text/escape.h"

/* Static functions can share a name, and lld warns of one that comes twice. */
static enum tw_status write_name(struct out *out, struct string_set *written, const char *symbol,
				 const char *const *prefixes)
{
	size_t before = written->texts.count;
	const char *name = string_set_take(written, strndup(symbol, strcspn(symbol, "@")));

	if (!name)
		return TW_ENOMEM;
	for (; *prefixes && *name && written->texts.count > before; prefixes++) {
		out_text(out, *prefixes);
		out_safe(out, name);
		out_char(out, '\n');
	}
	return TW_OK;
}

static enum tw_status write_names(struct out *out, const struct profile *profile,
				  const char *const *prefixes)
{
	struct string_set written = { 0 };
	struct function_order order;
	enum tw_status status = function_order_make(&order, profile->binaries, profile->sampled);

	for (size_t i = 0; status == TW_OK && i < order.functions.count; i++)
		status = write_name(out, &written, order.functions.items[i]->name, prefixes);
	string_set_free(&written);
	ARRAY_FREE(&order.functions);
	return status;
}

enum tw_status write_order(struct out *out, const struct profile *profile)
{
	return write_names(out, profile, (const char *const[]){ "", NULL });
}

/* Compilers name a function's section by how hot they take it to be. gold skips unknown names. */
enum tw_status write_section_order(struct out *out, const struct profile *profile)
{
	static const char *const prefixes[] = { ".text.", ".text.hot.", ".text.startup.", NULL };

	return write_names(out, profile, prefixes);
}

static void advise_link(struct out *notes, const char *flags, const char *path)
{
	if (!path)
		return;
	/* -Wl would cut a path at a comma. */
	advise_command(notes, "cc -ffunction-sections");
	advise_file(notes, flags, path);
	out_text(notes, " ...\n");
}

void advise_order(struct out *notes, const struct profile *profile, const struct next_files *files)
{
	(void)profile;
	advise_link(notes, "-fuse-ld=lld -Xlinker --symbol-ordering-file=", files->profile);
}

void advise_section_order(struct out *notes, const struct profile *profile,
			  const struct next_files *files)
{
	(void)profile;
	advise_link(notes, "-fuse-ld=gold -Xlinker --section-ordering-file=", files->profile);
}
