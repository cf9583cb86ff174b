#include "record/plugin/handlers.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Linux numbers the signals alike on AArch64 and on every host that we build for. */
enum {
	GUEST_SIGNALS = 65,
	GUEST_FIRST_REAL_TIME = 32,
	GUEST_SIG_IGN = 1,
	GUEST_SA_NODEFER = 0x40000000,
	/* libc keeps this one of the host's to cancel threads, which QEMU never does. */
	HOST_MARK = 32,
};

_Atomic bool handler_filter[HANDLER_FILTER_SIZE];

static _Atomic uint64_t handlers[GUEST_SIGNALS];
static _Atomic bool stays_unblocked[GUEST_SIGNALS];

void handlers_install(uint64_t number, uint64_t handler, uint64_t flags)
{
	if (number >= GUEST_SIGNALS || handler <= GUEST_SIG_IGN)
		return;
	/* QEMU never blocks these two in the host. */
	stays_unblocked[number] = flags & GUEST_SA_NODEFER || number == SIGSEGV || number == SIGBUS;
	handlers[number] = handler;
	*handler_filter_entry(handler) = true;
}

/* libc would refuse to touch the mark. Returns the old mask. */
static uint64_t change_mask(int how, uint64_t mask)
{
	uint64_t old = 0;

	syscall(SYS_rt_sigprocmask, how, &mask, &old, sizeof(mask));
	return old;
}

void handlers_mark(void)
{
	change_mask(SIG_BLOCK, BIT(HOST_MARK - 1));
}

void handlers_unmark(void)
{
	change_mask(SIG_UNBLOCK, BIT(HOST_MARK - 1));
}

/* QEMU gives the host's thread the guest's mask, but under other numbers for some signals. */
static bool is_blocked(int number, uint64_t mask)
{
	bool renumbered = number == SIGABRT || number >= GUEST_FIRST_REAL_TIME;

	return mask & BIT(number - 1) || (renumbered && mask >> (SIGRTMIN - 1));
}

/*
 * A delivery wipes the mark out, and blocks its signal. If either has not happened, the program
 * itself called the handler.
 */
bool handlers_search(uint64_t address)
{
	for (int number = 1; number < GUEST_SIGNALS; number++) {
		if (handlers[number] != address)
			continue;

		uint64_t mask = change_mask(SIG_BLOCK, 0);

		if (mask & BIT(HOST_MARK - 1))
			return false;
		if (stays_unblocked[number] || is_blocked(number, mask))
			return true;
	}
	return false;
}
