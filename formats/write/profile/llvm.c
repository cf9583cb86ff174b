/* LLVM's sample profile as text, in llvm-profgen's order. clang reads it as it is. */
#include "formats/write/profile/advice.h"
#include "formats/write/profile/writers.h"
#include "formats/write/text/escape.h"

#include <ctype.h>

/* Each unit can have one of these, so their counts would be given to the wrong code. */
static bool is_ambiguous(const struct sample_function *function)
{
	static const char *const prefixes[] = { "__cxx_global_var_init", "__tls_init" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(function->name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

/* The reader tells a line's kind by how its name begins. */
static void write_counted_name(struct out *out, const char *name, uint64_t count)
{
	if (isdigit((uint8_t)*name) || (*name && strchr(" #![", *name)))
		out_format(out, "\\x%02x", *name++);
	out_safe(out, name);
	out_char(out, ':');
	out_decimal(out, count);
}

static void write_place(struct out *out, const struct sample_site *site, size_t depth)
{
	out_padding(out, 0, depth);
	out_decimal(out, site->offset);
	if (site->discriminator) {
		out_char(out, '.');
		out_decimal(out, site->discriminator);
	}
	out_text(out, ": ");
}

static void write_body(struct out *out, const struct sample_function *function, size_t depth)
{
	ARRAY_FOR(site, &function->sites) {
		if (!site->has_code)
			continue;
		write_place(out, site, depth);
		out_decimal(out, site->count);
		ARRAY_FOR(target, &site->targets) {
			out_char(out, ' ');
			write_counted_name(out, target->name, target->count);
		}
		out_char(out, '\n');
	}
	ARRAY_FOR(site, &function->sites) {
		ARRAY_FOR(inlined, &site->inlined) {
			if (is_ambiguous(*inlined))
				continue;
			write_place(out, site, depth);
			write_counted_name(out, (*inlined)->name, (*inlined)->total);
			out_char(out, '\n');
			write_body(out, *inlined, depth + 1);
		}
	}
}

enum tw_status write_llvm(struct out *out, const struct profile *profile)
{
	ARRAY_FOR(root, &profile->samples->roots) {
		if (is_ambiguous(*root))
			continue;
		write_counted_name(out, (*root)->name, (*root)->total);
		out_char(out, ':');
		out_decimal(out, (*root)->entries);
		out_char(out, '\n');
		write_body(out, *root, 1);
	}
	return TW_OK;
}

void advise_llvm(struct out *notes, const struct profile *profile, const struct next_files *files)
{
	if (profile->samples->producer.family == COMPILER_GCC)
		advise_warning(notes, profile->binaries->binary,
			       "was built by GCC, which inlines and numbers blocks in its own way; "
			       "use --format gcc, or profile a build by clang");
	if (!files->profile)
		return;
	advise_command(notes, "clang -O2 " LLVM_DEBUG_FLAGS);
	/* The text does not say which encoding its discriminators have. */
	if (profile->samples->is_flow_sensitive)
		out_text(notes, " -mllvm -enable-fs-discriminator -mllvm -profile-isfs");
	advise_file(notes, "-fprofile-sample-use=", files->profile);
	out_text(notes, " ...\n");
}
