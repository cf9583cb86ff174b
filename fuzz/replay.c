/* Stands in for libFuzzer: runs a harness once on each file that is named. */
#include "base/store.h"
#include "fuzz/support/harness.h"

static void replay(const char *path)
{
	struct store store;
	uint8_t *data;

	CHECK_OK(store_open(&store, path, NULL));
	/* Of just this size, so that a sanitizer sees a read past its end. */
	data = malloc(MAX(store.size, 1));
	CHECK(data);
	CHECK_OK(store_read(&store, 0, data, store.size));
	LLVMFuzzerTestOneInput(data, store.size);
	free(data);
	store_close(&store);
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		fprintf(stderr, "usage: %s FILE...\n", argv[0]);
		return 2;
	}
	for (int i = 1; i < argc; i++) {
		fprintf(stderr, "%s\n", argv[i]);
		replay(argv[i]);
	}
	return 0;
}
