#include "analysis/profile/sample_sites.h"

/* LLVM packs fields into a discriminator, lowest first: the base, the duplication factor, an ID. */
#define FIELD_IS_ZERO BIT(0)
#define FIELD_LOW     GENMASK(5, 1)
#define FIELD_IS_LONG BIT(6)
#define FIELD_HIGH    GENMASK(13, 7)

enum {
	FIRST_GCC_WITH_DISCRIMINATORS = 13
};

/* Takes the lowest of those fields off. */
static uint32_t take_field(uint32_t *packed)
{
	uint32_t bits = *packed;

	*packed >>= bits & FIELD_IS_ZERO ? 1 : bits & FIELD_IS_LONG ? 14 : 7;
	if (bits & FIELD_IS_ZERO)
		return 0;
	return (uint32_t)(FIELD_GET(FIELD_LOW, bits) |
			  (bits & FIELD_IS_LONG ? FIELD_GET(FIELD_HIGH, bits) << 5 : 0));
}

uint32_t duplication_factor(const struct sample_profile *profile, uint32_t discriminator)
{
	if (profile->producer.family == COMPILER_GCC || profile->is_flow_sensitive)
		return 1;
	take_field(&discriminator);

	uint32_t factor = take_field(&discriminator);

	return MAX(factor, 1);
}

static uint32_t site_discriminator(const struct sample_profile *profile, uint32_t discriminator)
{
	if (profile->reader.family == COMPILER_LLVM)
		return profile->is_flow_sensitive ? discriminator : take_field(&discriminator);
	return profile->reader.version < FIRST_GCC_WITH_DISCRIMINATORS ? 0
								       : (uint16_t)discriminator;
}

/* LLVM drops what ThinLTO and partial inlining add to a name. Other suffixes are part of it. */
static size_t llvm_name_size(const char *symbol, size_t size)
{
	static const char *const suffixes[] = { ".llvm.", ".part." };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		size_t length = strlen(suffixes[i]);
		const char *dot = memrchr(symbol, '.', size);
		size_t end = dot ? (size_t)(dot - symbol) + 1 : 0;

		if (end > length && !memcmp(symbol + end - length, suffixes[i], length))
			size = end - length;
	}
	return size;
}

const char *sample_name(struct sample_sites *sites, const char *symbol)
{
	struct sample_profile *profile = sites->profile;
	size_t size = strcspn(symbol, profile->reader.family == COMPILER_GCC ? ".@" : "@");

	size = llvm_name_size(symbol, size);
	return string_set_take(&profile->names, size ? strndup(symbol, size) : strdup(symbol));
}

static const char *name_of(struct sample_sites *sites, const struct function_instance *instance)
{
	/* GCC's DWARF lacks the mangled name of a static function, or of a lambda. */
	const struct tw_symbol *symbol = instance->caller || instance->linkage_name
						 ? NULL
						 : tw_binary_symbol(sites->binary, instance->entry);

	return sample_name(sites, symbol && !strncmp(symbol->name, "_Z", 2)
					  ? symbol->name
					  : instance_name(instance));
}

static struct sample_site *site_in(struct sample_sites *sites, struct sample_function *function,
				   struct inline_frame frame)
{
	struct sample_site site = {
		.offset = (uint16_t)(frame.at.line - frame.function->declared.line),
		.discriminator = site_discriminator(sites->profile, frame.at.discriminator),
	};
	size_t number = TABLE_NUMBER(&sites->sites, (uintptr_t)function,
				     (uint64_t)site.offset << 32 | site.discriminator,
				     &function->sites, site);

	return number ? &function->sites.items[number - 1] : NULL;
}

/* Clones of a function, and static functions of one name, are one. */
static struct sample_function *root_named(struct sample_sites *sites, const char *name)
{
	struct sample_profile *profile = sites->profile;
	uint64_t *number = table_put(&sites->roots, (uintptr_t)name, 0);

	if (number && !*number && sample_function_new(profile, name, NULL))
		*number = profile->roots.count;
	return number && *number ? profile->roots.items[*number - 1] : NULL;
}

static struct sample_function *inlined_named(struct sample_sites *sites, const char *name,
					     const struct function_instance *instance)
{
	struct inline_frame call = { instance->caller, instance->called };
	struct sample_function *caller = sample_function_of(sites, instance->caller);

	/* GCC splits a function and joins the parts again, all after it has read the profile. */
	if (caller && sites->profile->reader.family == COMPILER_GCC &&
	    instance->name == call.function->name && call.at.line == instance->declared.line &&
	    call.at.line == call.function->declared.line)
		return caller;

	struct sample_site *site = caller ? site_in(sites, caller, call) : NULL;

	if (!site)
		return NULL;
	ARRAY_FOR(function, &site->inlined)
		if ((*function)->name == name)
			return *function;

	struct sample_function *function = sample_function_new(sites->profile, name, caller);

	return function && ARRAY_PUSH(&site->inlined, function) ? function : NULL;
}

struct sample_function *sample_function_of(struct sample_sites *sites,
					   const struct function_instance *instance)
{
	const uint64_t *known = table_find(&sites->numbers, (uintptr_t)instance, 0);

	if (known)
		return sites->functions.items[*known - 1];

	const char *name = name_of(sites, instance);
	struct sample_function *function = NULL;

	if (name)
		function = instance->caller ? inlined_named(sites, name, instance)
					    : root_named(sites, name);
	return function && TABLE_NUMBER(&sites->numbers, (uintptr_t)instance, 0, &sites->functions,
					function)
		       ? function
		       : NULL;
}

struct sample_site *sample_site_of(struct sample_sites *sites, struct inline_frame frame)
{
	struct sample_function *function = sample_function_of(sites, frame.function);
	struct sample_site *site = function ? site_in(sites, function, frame) : NULL;

	if (site)
		site->has_code = true;
	return site;
}

void sample_sites_free(struct sample_sites *sites)
{
	table_free(&sites->roots);
	table_free(&sites->numbers);
	ARRAY_FREE(&sites->functions);
	table_free(&sites->sites);
}
