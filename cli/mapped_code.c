#include "cli/mapped_code.h"

#include "image/lazy_file.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

static uintptr_t page_size; /* 0 until the handler is in place */
static atomic_bool was_lost;

static void replace_page(int number, siginfo_t *about, void *context)
{
	uint8_t *page = (uint8_t *)about->si_addr - (uintptr_t)about->si_addr % page_size;

	(void)context;
	was_lost = true;
	if (about->si_code == BUS_ADRERR &&
	    mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		 -1, 0) != MAP_FAILED)
		return;
	signal(number, SIG_DFL);
	raise(number);
}

void mapped_code_allow(void)
{
	const struct sigaction action = { .sa_sigaction = replace_page, .sa_flags = SA_SIGINFO };

	page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
	if (sigaction(SIGBUS, &action, NULL))
		page_size = 0;
}

bool lazy_file_may_map(void)
{
	return page_size;
}

bool mapped_code_was_lost(void)
{
	return was_lost;
}
