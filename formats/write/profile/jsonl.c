/* The profile as JSON Lines: everything that the counts hold, in ELF virtual addresses. */
#include "analysis/names.h"
#include "base/utf8.h"
#include "formats/saved_layout.h"
#include "formats/write/profile/writers.h"
#include "formats/write/text/json.h"
#include "formats/write/text/labels.h"
#include "image/binary.h"

/* The keys that name a binary: as a line's own or as a target, by path or by build ID too. */
enum naming {
	NAMING_TARGET = 1 << 0,
	NAMING_BUILD_ID = 1 << 1,
};

struct binary_reference {
	const struct tw_binary *binary;
	unsigned naming;
};

struct writer {
	struct out *out;
	struct labels labels;
	struct binary_reference own; /* the binary being written */
};

/* JSON has no way to say other bytes than UTF-8, so such text is also given in hex. */
static void write_exact(struct out *out, const char *key, const char *text)
{
	json_string(out, key, text);
	if (!text || is_utf8(text))
		return;
	out_format(out, ",\"%s" EXACT_KEY_SUFFIX "\":\"", key);
	for (; *text; text++)
		out_format(out, "%02x", (uint8_t)*text);
	out_char(out, '"');
}

static void write_checksum(struct out *out, const char *key, const struct tw_binary *binary)
{
	const char *checksum = binary_checksum(binary);

	json_string(out, key, *checksum ? checksum : NULL);
}

static void render_reference(struct out *out, const void *subject)
{
	const struct binary_reference *reference = subject;
	bool target = reference->naming & NAMING_TARGET;

	write_exact(out, target ? "to_binary" : "binary", tw_binary_path(reference->binary));
	if (!(reference->naming & NAMING_BUILD_ID))
		return;
	json_string(out, target ? "to_build_id" : "build_id",
		    tw_binary_build_id(reference->binary));
	write_checksum(out, target ? "to_checksum" : "checksum", reference->binary);
}

static void write_reference(struct writer *writer, struct binary_reference reference)
{
	out_label(&writer->labels, writer->out, (uintptr_t)reference.binary, reference.naming,
		  render_reference, &reference);
}

static void write_range(struct writer *writer, const struct tw_range_count *range)
{
	struct out *out = writer->out;

	json_begin(out, "range");
	write_reference(writer, writer->own);
	json_hex(out, "start", range->start);
	json_hex(out, "last", range->last);
	json_hex(out, "end", range->end);
	json_number(out, "count", range->count);
	json_number(out, "not_taken", range->not_taken);
	if (range->mispredicted)
		json_number(out, "mispredicted", range->mispredicted);
	json_number(out, "instructions", range->instructions);
	json_name(out, "isa", isa_name(range->isa));
	json_end(out);
}

static void write_branch(struct writer *writer, const struct tw_branch_count *branch)
{
	struct out *out = writer->out;

	json_begin(out, "branch");
	write_reference(writer, writer->own);
	json_hex(out, "from", branch->from);
	if (branch->to_binary) {
		struct binary_reference target = { branch->to_binary, NAMING_TARGET };

		/* Another binary may have no line of its own in this file. */
		if (target.binary != writer->own.binary &&
		    (!binary_same(target.binary, writer->own.binary) ||
		     binary_compare_checksums(target.binary, writer->own.binary)))
			target.naming |= NAMING_BUILD_ID;
		write_reference(writer, target);
		json_hex(out, "to", branch->to);
	}
	json_number(out, "count", branch->count);
	if (branch->mispredicted)
		json_number(out, "mispredicted", branch->mispredicted);
	json_end(out);
}

static void write_binary(struct writer *writer, const struct tw_binary_counts *counts)
{
	const char *build_id = tw_binary_build_id(counts->binary);

	json_begin(writer->out, "binary");
	write_exact(writer->out, "path", tw_binary_path(counts->binary));
	json_string(writer->out, "build_id", *build_id ? build_id : NULL);
	write_checksum(writer->out, "checksum", counts->binary);
	json_end(writer->out);
	for (size_t i = 0; i < counts->range_count; i++)
		write_range(writer, &counts->ranges[i]);
	for (size_t i = 0; i < counts->branch_count; i++)
		write_branch(writer, &counts->branches[i]);
}

static void write_losses(struct out *out, const struct profile *profile)
{
	const struct tw_loss *loss;

	for (size_t i = 0; profile->losses && (loss = tw_losses_get(profile->losses, i)); i++) {
		struct saved_loss saved = saved_loss_of(loss, profile->losses_counted_elsewhere);

		json_begin(out, "loss");
		write_exact(out, "reason", saved.reason);
		write_exact(out, "path", saved.path);
		write_exact(out, "detail", saved.detail);
		if (saved.count)
			json_number(out, "times", saved.count);
		if (saved.bytes)
			json_number(out, "size", saved.bytes);
		json_end(out);
	}
}

static bool shares_path_with_next(const struct profile *profile, size_t index)
{
	return index + 1 < profile->count &&
	       strcmp(tw_binary_path(profile->binaries[index].binary),
		      tw_binary_path(profile->binaries[index + 1].binary)) == 0;
}

enum tw_status write_profile_jsonl(struct out *out, const struct profile *profile)
{
	struct writer writer = { .out = out };

	json_begin(out, "profile");
	json_number(out, "version", PROFILE_VERSION);
	json_flag(out, "sampled", profile->sampled);
	json_flag(out, "has_end", true);
	json_end(out);
	write_losses(out, profile);
	for (size_t i = 0; i < profile->count; i++) {
		bool shared = shares_path_with_next(profile, i) ||
			      (i && shares_path_with_next(profile, i - 1));

		writer.own.binary = profile->binaries[i].binary;
		writer.own.naming = shared ? NAMING_BUILD_ID : 0;
		write_binary(&writer, &profile->binaries[i]);
	}
	json_begin(out, "end");
	json_end(out);
	labels_free(&writer.labels);
	return TW_OK;
}
