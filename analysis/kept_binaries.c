#include "analysis/kept_binaries.h"

#include "image/binary.h"

const struct tw_binary *keep_binary(struct kept_binaries *kept, const struct tw_binary *binary)
{
	struct string_key path = string_key(tw_binary_path(binary));
	struct string_key build = string_key(tw_binary_build_id(binary));
	uint64_t names = binary_symbols_digest(binary);
	size_t number = TABLE_NUMBER(&kept->index, path.a + build.b + names, path.b + build.a,
				     &kept->list, binary_retain(binary));

	return number ? kept->list.items[number - 1] : NULL;
}

void kept_binaries_free(struct kept_binaries *kept)
{
	ARRAY_FOR(binary, &kept->list)
		binary_release(*binary);
	ARRAY_FREE(&kept->list);
	table_free(&kept->index);
}
