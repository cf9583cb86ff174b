#include "cli/debuginfod.h"

#include "cli/messages.h"
#include "image/search.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

/* The client is not linked, because loading its libraries would slow every start down. */
static struct {
	__typeof__(debuginfod_begin) *begin;
	__typeof__(debuginfod_find_executable) *find_executable;
	__typeof__(debuginfod_find_debuginfo) *find_debuginfo;
	__typeof__(debuginfod_end) *end;
} client;

static atomic_bool is_allowed;
static bool is_quiet;

static bool load_client(void)
{
	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);

#define LOAD(name) (*(void **)&client.name = dlsym(library, "debuginfod_" #name))
	return library && LOAD(begin) && LOAD(find_executable) && LOAD(find_debuginfo) && LOAD(end);
}

void debuginfod_allow(bool quiet)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	if (!urls || !urls[strspn(urls, " ")])
		return;
	is_quiet = quiet;
	is_allowed = load_client();
	if (!is_allowed && !quiet)
		say("warning: " DEBUGINFOD_URLS_ENV_VAR " is set, but " DEBUGINFOD_SONAME
		    " cannot be loaded; install it (on Debian: apt install libdebuginfod1)");
}

/* A server that cannot be reached would otherwise cost its time-out for each binary. */
static void give_up(int failure)
{
	if (atomic_exchange(&is_allowed, false) && !is_quiet)
		say("warning: debuginfod failed and is not asked again: %s; check " DEBUGINFOD_URLS_ENV_VAR
		    ", or unset it",
		    strerror(failure));
}

bool search_download(const char *build_id, bool debug_file, char path[PATH_MAX])
{
	debuginfod_client *session = is_allowed ? client.begin() : NULL;
	char *cached = NULL;

	if (!session)
		return false;

	int fd = (debug_file ? client.find_debuginfo : client.find_executable)(
		session, (const unsigned char *)build_id, 0, &cached);

	client.end(session);
	if (fd < 0) {
		/* The second is for a file past DEBUGINFOD_MAXSIZE. */
		if (fd != -ENOENT && fd != -EFBIG)
			give_up(-fd);
		return false;
	}
	close(fd);
	snprintf(path, PATH_MAX, "%s", cached);
	free(cached);
	return true;
}
