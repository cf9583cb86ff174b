#include "record/plugin/regions.h"

#include "base/array.h"

#include <elf.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <unistd.h>

#define GUEST_PAGE_MASK ((uint64_t)GUEST_PAGE_SIZE - 1)

_Atomic uint64_t regions_generation = 1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY(struct region *) regions; /* apart from one another, oldest first */
static uint64_t last_removal;

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
	pthread_mutex_unlock(&lock);
}

bool regions_init(void)
{
	return pthread_atfork(take_lock, drop_lock, drop_lock) == 0;
}

static size_t size_of(const struct region *region)
{
	return offsetof(struct region, path) +
	       (region_has_code(region) ? region->end - region->start : strlen(region->path) + 1);
}

/* Without the memory for it, the capture lacks the mapping, and decoding reports that. */
static void add_part(const struct region *whole, uint64_t start, uint64_t end)
{
	struct region *part = start < end ? malloc(sizeof(*part)) : NULL;

	if (!part || !ARRAY_PUSH(&regions, part)) {
		free(part);
		return;
	}
	memcpy(part, whole, size_of(whole));
	if (region_has_code(whole))
		memcpy(part->code, whole->code + (start - whole->start), end - start);
	part->offset += start - whole->start;
	part->start = start;
	part->end = end;
	part->time = monotonic_time();
	part->serial = ++regions_generation;
}

/* The kernel lists a newline in a path as \012, and a backslash as itself. */
static void restore_newlines(char *path)
{
	static const char escape[] = "\\012";

	if (access(path, F_OK) == 0)
		return;
	for (char *at = path; (at = strstr(at, escape));) {
		const char *rest = at + strlen(escape);

		*at++ = '\n';
		memmove(at, rest, strlen(rest) + 1);
	}
}

/* Guest memory is QEMU's own, so the host knows which file stands behind it. */
static void look_up(struct region *region, uint64_t address, uintptr_t host_address)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[PATH_MAX + 128];

	while (maps && fgets(line, sizeof(line), maps)) {
		uint64_t start, end, offset, inode;
		int path_at = 0;

		line[strcspn(line, "\n")] = 0;
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %" SCNu64 " %n",
			   &start, &end, &offset, &inode, &path_at) != 4 ||
		    host_address < start || host_address >= end)
			continue;
		region->start = address - (host_address - start);
		region->end = address + (end - host_address);
		if (line[path_at] == '/') {
			region->kind = REGION_FILE;
			region->offset = offset;
			region->inode = inode;
			snprintf(region->path, sizeof(region->path), "%s", line + path_at);
			restore_newlines(region->path);
		}
		break;
	}
	if (maps)
		fclose(maps);
}

static bool is_vdso(const uint8_t *page)
{
	static const char name[] = "linux-vdso.so.1";

	return !memcmp(page, ELFMAG, SELFMAG) && memmem(page, GUEST_PAGE_SIZE, name, sizeof(name));
}

/* Narrows an anonymous region to the code at an address, and takes that in, if it is QEMU's own. */
static void take_supplied_code(struct region *region, uint64_t address, const uint8_t *code,
			       size_t size)
{
	const uint8_t *page = code - (address & GUEST_PAGE_MASK);

	if (is_vdso(page)) {
		*region = (struct region){ address & ~GUEST_PAGE_MASK,
					   (address | GUEST_PAGE_MASK) + 1, .kind = REGION_VDSO };
		memcpy(region->code, page, GUEST_PAGE_SIZE);
	} else if (size == sizeof(uint64_t) && load_le64(code) == SIGRETURN_CODE) {
		*region = (struct region){ address, address + size, .kind = REGION_TRAMPOLINE };
		memcpy(region->code, code, size);
	}
}

static void cover(uint64_t address, const uint8_t *code, size_t size)
{
	uint64_t free_from = 0;
	uint64_t free_until = UINT64_MAX;

	ARRAY_FOR(known, &regions) {
		if ((*known)->end <= address)
			free_from = MAX(free_from, (*known)->end);
		else if ((*known)->start > address)
			free_until = MIN(free_until, (*known)->start);
		else
			return;
	}
	struct region region = { .start = address & ~GUEST_PAGE_MASK,
				 .end = (address | GUEST_PAGE_MASK) + 1,
				 .kind = REGION_ANONYMOUS };

	look_up(&region, address, (uintptr_t)code);
	if (region.kind == REGION_ANONYMOUS)
		take_supplied_code(&region, address, code, size);
	add_part(&region, MAX(region.start, free_from), MIN(region.end, free_until));
}

void regions_cover(uint64_t address, const uint8_t *code, size_t size)
{
	take_lock();
	cover(address, code, size);
	drop_lock();
}

void regions_remove(struct channel *channel, uint64_t start, uint64_t size)
{
	uint64_t end = add_saturating(start, add_saturating(size, -size & GUEST_PAGE_MASK));

	take_lock();
	for (size_t i = regions.count; size && i--;) {
		struct region *region = regions.items[i];

		if (region->end <= start || region->start >= end)
			continue;
		memmove(&regions.items[i], &regions.items[i + 1],
			(--regions.count - i) * sizeof(region));
		add_part(region, region->start, start);
		add_part(region, end, region->end);
		free(region);
		last_removal = ++channel->removals;
		regions_generation++;
	}
	drop_lock();
}

void regions_send(struct sender *sender, struct regions_sent *sent)
{
	take_lock();
	if (sent->removal != last_removal)
		send_report(sender, (struct plugin_report){ last_removal, .kind = REPORT_REMOVAL });
	ARRAY_FOR(region, &regions) {
		if ((*region)->serial > sent->generation) {
			send_data(sender, *region, size_of(*region));
			send_report(sender, (struct plugin_report){ .kind = REPORT_REGION });
		}
	}
	*sent = (struct regions_sent){ regions_generation, last_removal };
	drop_lock();
}
