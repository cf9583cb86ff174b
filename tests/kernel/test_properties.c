/* Random kernels, patched at random: from vmlinux alone, no instruction is counted too often. */
#include "tests/support/small_kernel.h"
#include "tests/support/test.h"

enum {
	SEEDS = 16,
	SIZE = 120,	/* in instructions */
	CONDITIONS = 4, /* of each kind */
	WORD = 4,
};

enum kind {
	PLAIN,
	JUMP,
	CALL,
	CONDITIONAL,
	RETURN,
};

/* As it ran. */
struct instruction {
	enum kind kind;
	size_t target;
	uint64_t ran;
};

static struct instruction write_instruction(struct random *random, uint64_t conditions,
					    FILE *source)
{
	const size_t target = random_below(random, SIZE), number = random_below(random, CONDITIONS);
	const bool key = conditions & BIT(number),
		   capability = conditions & BIT(CONDITIONS + number);
	const bool inverts = random_below(random, 2);

	switch (random_below(random, 12)) {
	case 0:
		fprintf(source, "key %c, i%zu, %d\n", (int)('a' + number), target, inverts);
		return (struct instruction){ key != inverts ? JUMP : PLAIN, target };
	case 1:
		fprintf(source, "cap %zu, i%zu\n", number, target);
		return (struct instruction){ capability ? PLAIN : JUMP, target };
	case 2:
		fprintf(source, "alt %zu, nop, \"cbz x0, i%zu\"\n", number, target);
		return (struct instruction){ capability ? CONDITIONAL : PLAIN, target };
	case 3:
		fprintf(source, "bl i%zu\n", target);
		return (struct instruction){ CALL, target };
	case 4:
	case 5:
	case 6:
		fprintf(source, "cbz x0, i%zu\n", target);
		return (struct instruction){ CONDITIONAL, target };
	case 7:
	case 8:
		fprintf(source, "ret\n");
		return (struct instruction){ RETURN };
	default:
		fprintf(source, "nop\n");
		return (struct instruction){ PLAIN };
	}
}

static void build_code(struct random *random, struct instruction code[SIZE + 1])
{
	const uint64_t conditions = random_next(random);
	char *text;
	size_t size;
	FILE *source = open_memstream(&text, &size);

	for (size_t i = 0; i < SIZE; i++) {
		fprintf(source, "i%zu: ", i);
		code[i] = write_instruction(random, conditions, source);
	}
	fprintf(source, "ret\n");
	code[SIZE] = (struct instruction){ RETURN };
	fclose(source);
	build_small_kernel(text, NULL, NULL);
	free(text);
}

static struct code_address address_of(size_t index)
{
	return (struct code_address){ KERNEL_RAN + index * WORD };
}

/* A short run leaves much open, and a long one little. */
static void run(struct random *random, struct instruction *code, struct path_encoder *path,
		size_t steps)
{
	size_t at = 0, link = 0;

	path_trace_on(path, address_of(at), KERNEL_CONTEXT);
	while (steps--) {
		struct instruction *now = &code[at++];
		const bool taken = now->kind != CONDITIONAL || random_below(random, 2);
		const size_t anywhere = random_below(random, SIZE);
		const size_t target = now->kind != RETURN	? now->target
				      : random_below(random, 2) ? link
								: anywhere;

		now->ran++;
		link = now->kind == CALL ? at : link;
		if (now->kind != PLAIN) {
			path_branch(path, &(struct path_branch){ address_of(at), address_of(target),
								 taken, now->kind == RETURN,
								 now->kind == CALL });
			at = taken ? target : at;
		}
		if (!random_below(random, 40)) {
			path_exception(path, EXCEPTION_IRQ, address_of(at));
			path_enter_handler(path, address_of(at = anywhere), NULL);
		}
	}
}

/* Takes what is counted off what ran, and returns its sum. */
static uint64_t take_counts(struct tw_capture *capture, struct instruction *code, uint64_t seed)
{
	struct tw_counts *counts;
	uint64_t sum = 0;

	REQUIRE_OK(tw_counts_new(&counts) || tw_counts_add(counts, capture, NULL));

	const struct tw_binary_counts *part = tw_counts_binary(counts, 0);

	for (size_t i = 0; part && i < part->range_count; i++) {
		const struct tw_range_count *range = &part->ranges[i];

		for (uint64_t at = (range->start - KERNEL_LINKED) / WORD,
			      left = range->instructions;
		     left--; at++) {
			REQUIRE(at <= SIZE && code[at].ran >= range->count, "seed %zu: i%zu",
				(size_t)seed, (size_t)at);
			code[at].ran -= range->count;
			sum += range->count;
		}
	}
	tw_counts_free(counts);
	tw_capture_free(capture);
	return sum;
}

TEST(nothing_is_counted_wrongly)
{
	struct {
		size_t steps;
		uint32_t trcconfigr;
		double least_share;
		enum {
			TRACE,
			LISTS_OF_PACKETS,
			LISTS_OF_RANGES
		} input;
		uint64_t counted;
	} rows[] = { { 20 },
		     { 100 },
		     { 100, TRCCONFIGR_RS },
		     { 5000, 0, 0.95 },
		     { 5000, TRCCONFIGR_RS, 0.95 },
		     { 5000, 0, 0.1, LISTS_OF_PACKETS },
		     { 5000, 0, 0.95, LISTS_OF_RANGES } };

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct instruction code[SIZE + 1];
		struct random random = { seed };

		build_code(&random, code);
		FOR_ROWS(row, rows) {
			struct path_encoder path;
			struct perf_file file = small_kernel_start(row->trcconfigr, &path);

			FOR_ROWS(instruction, code)
				instruction->ran = 0;
			run(&random, code, &path, row->steps);

			struct tw_capture *capture = small_kernel_open(&file, &path, "folder/data");

			if (row->input != TRACE)
				capture = small_kernel_as_lists(capture,
								row->input == LISTS_OF_RANGES);
			row->counted += take_counts(capture, code, seed);
		}
	}
	FOR_ROWS(row, rows)
		REQUIRE(row->counted >= row->least_share * row->steps * SEEDS, "only %zu of %zu",
			(size_t)row->counted, row->steps * SEEDS);
}

RUN_TESTS(cmocka_unit_test(nothing_is_counted_wrongly))
