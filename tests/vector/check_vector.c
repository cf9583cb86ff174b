/*
 * Holds the vector loops to byte-by-byte readings of the formats. It needs only libc, so that it
 * can be cross-built and run under QEMU. It prints which loops it checked.
 */
#include "decoder/core/chunks.h"
#include "decoder/etm4/async.h"
#include "decoder/etm4/length_table.h"
#include "decoder/frames/vector.h"

#include <stdio.h>
#include <stdlib.h>

enum {
	ROUNDS = 3000,
	MAX_FRAMES = 12,
};

static void require(bool condition, const char *what, const char *name, unsigned round)
{
	if (condition)
		return;
	fprintf(stderr, "%s (%s) is wrong in round %u\n", what, name, round);
	exit(1);
}

static size_t below(size_t bound)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005 + 1442695040888963407;
	return (state >> 33) % bound;
}

/* Frames of one source, some of which name it, and then maybe one that has another ID byte. */
static void make_frames(uint8_t *frames, size_t count, size_t lone, uint8_t id_byte)
{
	for (size_t i = 0; i < count * FRAME_SIZE; i++)
		frames[i] = (uint8_t)((below(4) ? below(256) : id_byte) & (i % 2 ? 0xff : 0xfe));
	for (size_t i = 0; i < lone; i++)
		if (!below(3))
			frames[i * FRAME_SIZE + 2 * below(8)] = id_byte;
	if (lone < count) {
		size_t pair = below(8);
		bool twice = below(2);

		frames[lone * FRAME_SIZE + 2 * pair] = twice ? id_byte : id_byte ^ 2;
		if (twice)
			frames[lone * FRAME_SIZE + 2 * ((pair + 1 + below(7)) % 8)] = id_byte;
	}
}

static void check_unpacking(const struct vector_ops *ops, unsigned round)
{
	uint8_t frames[MAX_FRAMES * FRAME_SIZE];
	uint8_t data[MAX_FRAMES * FRAME_DATA_SIZE + 1];
	uint16_t repeats[MAX_FRAMES];
	struct unpacking got = { data, repeats, (uint8_t)(below(256) | 1) };
	struct unpacking read = got;
	size_t count = below(MAX_FRAMES + 1);
	size_t lone = below(count + 1);

	make_frames(frames, count, lone, got.id_byte);
	require(ops->unpack_frames(frames, count, &got) == lone, "the count of frames", ops->name,
		round);
	for (size_t i = 0; i < lone * FRAME_SIZE; i++) {
		size_t at = i % FRAME_SIZE;
		unsigned low_bit = at % 2 ? 0 : frames[i | 15] >> at / 2 & 1;

		if (at % 2 == 0 && frames[i] & 1)
			require(*read.repeats++ == i, "an ID's place", ops->name, round);
		else if (at < FRAME_DATA_SIZE)
			require(*read.data++ == (frames[i] | low_bit), "a frame's data", ops->name,
				round);
	}
	require(got.data == read.data && got.repeats == read.repeats, "how much was unpacked",
		ops->name, round);
}

static void check_search(unsigned round)
{
	static const uint8_t async[12] = { [11] = 0x80 };
	size_t size = below(200);
	uint8_t *bytes = calloc(size + 1, 1);
	const uint8_t *found;

	require(bytes, "memory", "portable", round);
	for (size_t at = below(14); at < size; at += 1 + below(13))
		bytes[at] = below(4) ? 0x80 : 0x81;
	found = memmem(bytes, size, async, sizeof(async));
	require(find_async(bytes, size) == (found ? (size_t)(found - bytes) : size),
		"the first A-sync", "portable", round);
	free(bytes);
}

/* 0 if it is no plain address packet. */
static size_t address_size(const uint8_t *packet)
{
	static const uint8_t sizes[256] = {
		[0x90] = 1, 1, 1, [0x95] = 2, 2, [0x9a] = 5, 5, [0x9d] = 9, 9
	};

	return sizes[packet[0]] + (size_t)(sizes[packet[0]] == 2 && packet[1] & 0x80);
}

static void check_length_table(void (*make)(struct length_table *, const uint8_t *, size_t),
			       const char *name, unsigned round)
{
	uint8_t bytes[WINDOW_READS];
	size_t covered = round % 2 ? WINDOW_SIZE : 1 + below(WINDOW_SIZE);
	struct length_table table;

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (uint8_t)(below(8) < round % 8 ? 0xc0 + below(64)
				     : below(2)		  ? 0x90 + below(16)
							  : below(256));
	make(&table, bytes, covered);
	for (size_t at = 0; at < covered; at++) {
		size_t atoms = 0;

		while (atoms < 8 && bytes[at + atoms] >= 0xc0)
			atoms++;

		const uint8_t *packet = bytes + at + atoms;
		size_t size = address_size(packet);

		require((table.sizes[at] == RUN_TOO_LONG) == (atoms == 8), "a long run", name,
			round);
		if (atoms == 8)
			continue;
		require(table.atom_packets[at] == atoms, "a segment's atoms", name, round);
		require(size ? table.sizes[at] == atoms + size : table.sizes[at] > MAX_SEGMENT_SIZE,
			"a segment's size", name, round);
		require(!size || table.forms[at + atoms] ==
					 packet[0] % 16 + (size == 3 ? FORM_LONGER : 0),
			"an address's form", name, round);
	}
}

typedef void chunk_function(struct chunks *, const uint8_t *, uint32_t, uint32_t);

/* The hash of the chunk that has just these bytes; 0 if there is none. */
static uint32_t hash_of(const struct chunks *chunks, uint32_t start, uint32_t end)
{
	for (uint32_t i = 0; i < chunks->count; i++)
		if (chunks->items[i].start == start && chunks->items[i].end == end)
			return chunks->items[i].hash;
	return 0;
}

/* Slices cover the bytes, and most come out the same from another start, in portable code too. */
static void check_chunks(chunk_function *cut, const char *name, unsigned round)
{
	static uint8_t bytes[MAX_CHUNKED_SIZE + MAX_CHUNK_SIZE];
	static struct chunks chunks, others;
	uint32_t covered = 0, alike = 0;

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (uint8_t)below(256);
	cut(&chunks, bytes, 0, MAX_CHUNKED_SIZE);
	cut_chunks_portable(&others, bytes, (uint32_t)below(500), MAX_CHUNKED_SIZE);
	for (const struct chunk *chunk = chunks.items; chunk < chunks.items + chunks.count;
	     chunk++) {
		uint32_t size = chunk->end - chunk->start;

		require(chunk->start <= covered && size >= MIN_CHUNK_SIZE && size <= MAX_CHUNK_SIZE,
			"a chunk's place", name, round);
		covered = chunk->end;
		alike += hash_of(&others, chunk->start, chunk->end) == chunk->hash;
	}
	require(covered >= MAX_CHUNKED_SIZE && chunks.items[chunks.count].start == covered,
		"the end of the chunks", name, round);
	require(alike > chunks.count * 3 / 4, "the share of equal chunks", name, round);
}

int main(void)
{
	const struct vector_ops *best = vector_best();

	for (unsigned round = 0; round < ROUNDS; round++) {
		check_unpacking(&vector_portable, round);
		check_unpacking(best, round);
		check_search(round);
	}
	for (unsigned round = 0; round < ROUNDS / 10; round++) {
		check_length_table(length_table_portable, "portable", round);
		check_chunks(cut_chunks_portable, "portable", round);
#ifdef __x86_64__
		if (best != &vector_portable) {
			check_length_table(length_table_avx2, best->name, round);
			check_chunks(cut_chunks_avx2, best->name, round);
		}
#endif
	}
	puts(best->name);
	return 0;
}
