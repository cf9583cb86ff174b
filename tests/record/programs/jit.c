/* A JIT compiler that writes a jitdump. Its second function takes the first one's address. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define NOP 0xd503201f
#define RET 0xd65f03c0

static FILE *dump;

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void compile(const char *name, uint32_t *place, const uint32_t *code, uint32_t size)
{
	static uint64_t index;
	const uint32_t name_size = (uint32_t)strlen(name) + 1;
	const uint64_t pid = (uint64_t)getpid(), address = (uintptr_t)place;
	const uint64_t head[] = { (uint64_t)(56 + name_size + size) << 32,
				  now(),
				  pid | pid << 32,
				  address,
				  address,
				  size,
				  index++ };

	memcpy(place, code, size);
	__builtin___clear_cache((char *)place, (char *)place + size);
	fwrite(head, sizeof(head), 1, dump);
	fwrite(name, name_size, 1, dump);
	fwrite(code, size, 1, dump);
	fflush(dump);
}

static void run(uint32_t *code, int times)
{
	while (times--)
		((void (*)(void))code)();
}

int main(void)
{
	static const uint32_t leaf[] = { NOP, RET };
	static const uint32_t first[] = { NOP, 0x100001e1 /* adr x1, leaf */,
					  0xd61f0020 /* br x1 */ };
	static const uint32_t second[] = { NOP, NOP, NOP, 0x1400000d /* b leaf */ };
	const uint64_t head[] = { 0x4a695444 | 1ULL << 32, 40 | 183ULL << 32,
				  (uint64_t)getpid() << 32, now(), 0 };
	uint32_t *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char name[32];

	snprintf(name, sizeof(name), "jit-%d.dump", getpid());
	dump = fopen(name, "w+");
	if (!dump ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		return 1;
	fwrite(head, sizeof(head), 1, dump);
	compile("first", code, first, sizeof(first));
	compile("leaf", code + 16, leaf, sizeof(leaf));
	run(code + 16, 1);
	run(code, 10);
	compile("second", code, second, sizeof(second));
	run(code, 100);
	return 0;
}
