#include "record/plugin/handlers.h"

#include <signal.h>

/* Linux numbers the signals alike on AArch64 and on every host that we build for. */
enum {
	GUEST_SIGNALS = 65,
	GUEST_FIRST_REAL_TIME = 32,
	GUEST_SIG_IGN = 1,
	GUEST_SA_NODEFER = 0x40000000,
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

/* QEMU gives the host's thread the guest's mask, but under other numbers for some signals. */
static bool is_blocked(int number)
{
	bool renumbered = number == SIGABRT || number >= GUEST_FIRST_REAL_TIME;
	sigset_t mask;

	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	for (int other = SIGRTMIN; renumbered && other <= SIGRTMAX; other++)
		if (sigismember(&mask, other) == 1)
			return true;
	return sigismember(&mask, number) == 1;
}

/* A signal is blocked while it is handled. If it is not, the program itself called the handler. */
bool handlers_search(uint64_t address)
{
	for (int number = 1; number < GUEST_SIGNALS; number++)
		if (handlers[number] == address && (stays_unblocked[number] || is_blocked(number)))
			return true;
	return false;
}
