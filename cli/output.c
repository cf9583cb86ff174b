#include "cli/output.h"

#include "base/status.h"
#include "cli/input_files.h"
#include "cli/messages.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
	MAX_LINKS = 40,	     /* as many as Linux follows */
	MAX_STEM_SIZE = 200, /* leaves room in a file name for a number and an extension */
};

/* Something that was made and is not final yet. */
struct pending {
	char *path;
	char *final_path; /* NULL for a folder */
};

/* The handler reads it, so it changes only while signals are blocked. */
static ARRAY(struct pending) pendings;

static const int fatal_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGABRT, SIGSEGV };

static void remove_pending(void)
{
	for (size_t i = pendings.count; i-- > 0;) {
		if (pendings.items[i].final_path)
			unlink(pendings.items[i].path);
		else
			rmdir(pendings.items[i].path);
	}
}

static void die_of_signal(int number)
{
	remove_pending();
	signal(number, SIG_DFL);
	raise(number);
}

void outputs_guard(void)
{
	atexit(remove_pending);
}

/* how is SIG_BLOCK or SIG_UNBLOCK. */
static void mask_signals(int how)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		sigaddset(&set, fatal_signals[i]);
	pthread_sigmask(how, &set, NULL);
}

static void catch_signals(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++) {
		struct sigaction action;

		/* One that is ignored, as under nohup, stays so. */
		if (sigaction(fatal_signals[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
			sigaction(fatal_signals[i],
				  &(struct sigaction){ .sa_handler = die_of_signal }, NULL);
	}
}

/* Makes a new file or, with no final path, a folder. Gives a descriptor or 0; or -1 and errno. */
static int make_pending(const char *path, const char *final_path)
{
	struct pending pending = { strdup(path), final_path ? strdup(final_path) : NULL };
	int result = -1;

	catch_signals();
	mask_signals(SIG_BLOCK);
	if (!pending.path || (final_path && !pending.final_path) || !ARRAY_RESERVE(&pendings, 1))
		errno = ENOMEM;
	else if (final_path)
		result = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
	else
		result = mkdir(path, ACCESSPERMS);
	if (result >= 0) {
		pendings.items[pendings.count++] = pending;
	} else {
		free(pending.path);
		free(pending.final_path);
	}
	mask_signals(SIG_UNBLOCK);
	return result;
}

static void forget_pending(void)
{
	ARRAY_FOR(pending, &pendings) {
		free(pending->path);
		free(pending->final_path);
	}
	ARRAY_FREE(&pendings);
}

void outputs_discard(void)
{
	mask_signals(SIG_BLOCK);
	remove_pending();
	forget_pending();
	mask_signals(SIG_UNBLOCK);
}

static bool spare_inputs(void)
{
	struct stat file;

	ARRAY_FOR(pending, &pendings)
		if (pending->final_path && stat(pending->final_path, &file) == 0 &&
		    !input_files_spare(&file, pending->final_path))
			return false;
	return true;
}

bool outputs_commit(void)
{
	bool done = spare_inputs();

	mask_signals(SIG_BLOCK);
	ARRAY_FOR(pending, &pendings)
		if (done && pending->final_path && rename(pending->path, pending->final_path) != 0)
			done = REFUSE("cannot write %s: %s", pending->final_path, strerror(errno));
	if (!done)
		remove_pending();
	forget_pending();
	mask_signals(SIG_UNBLOCK);
	return done;
}

/* The length of a path's folder, with its slash. */
static int folder_size(const char *path)
{
	return (int)(basename(path) - path);
}

/* Takes what snprintf() gave for a path. */
static bool path_fits(int size)
{
	if (size < PATH_MAX)
		return true;
	errno = ENAMETOOLONG;
	return false;
}

/* Makes a file that is to become final_path. Gives a descriptor, or -1 and errno. */
static int open_temporary(struct output_file *output, const char *final_path)
{
	char path[PATH_MAX];
	int fd;

	/* Renaming would get round a file's being read-only. */
	if (output->replaces && access(final_path, W_OK) != 0)
		return -1;
	for (size_t number = pendings.count;; number++) {
		if (!path_fits(snprintf(path, sizeof(path), "%.*s.tracewalk-%d-%zu.tmp",
					folder_size(final_path), final_path, getpid(), number)))
			return -1;
		fd = make_pending(path, final_path);
		if (fd >= 0 || errno != EEXIST)
			break;
	}
	output->is_file = true;
	if (fd >= 0 && output->replaces)
		fchmod(fd, output->replaced.st_mode & ACCESSPERMS);
	return fd;
}

/* Unlike realpath(), it also follows a link to a file that is not there yet. */
static bool follow_links(char path[PATH_MAX])
{
	for (int links = 0; links < MAX_LINKS; links++) {
		char target[PATH_MAX];
		ssize_t size = readlink(path, target, sizeof(target) - 1);

		if (size < 0)
			return true;
		target[size] = '\0';

		int kept = target[0] == '/' ? 0 : folder_size(path);

		if (!path_fits(kept + (int)size))
			return false;
		memcpy(path + kept, target, (size_t)size + 1);
	}
	errno = ELOOP;
	return false;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool output_replaces(const struct output_file *output, const struct stat *file)
{
	return output->replaces && is_same_file(&output->replaced, file);
}

/* Gives a descriptor, or -1 and errno. */
static int open_path(struct output_file *output, const char *path)
{
	char final_path[PATH_MAX];
	struct stat stream;

	if (stat(path, &output->replaced) == 0) {
		output->replaces = S_ISREG(output->replaced.st_mode);
		/* /dev/stdout may lead to a file that the shell has opened, perhaps to append. */
		for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
			if (fstat(fd, &stream) == 0 && is_same_file(&stream, &output->replaced))
				return fcntl(fd, F_DUPFD_CLOEXEC, 0);
		if (!output->replaces)
			return open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	} else if (errno != ENOENT) {
		return -1;
	}
	if (!path_fits(snprintf(final_path, sizeof(final_path), "%s", path)) ||
	    !follow_links(final_path))
		return -1;
	return open_temporary(output, final_path);
}

static bool start_stream(struct output_file *output, int fd, bool owns_fd)
{
	if (fd < 0)
		return REFUSE("cannot write %s: %s", output->name, strerror(errno));
	/* These two become errors of write(), which end the run in good order. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	out_to_fd(&output->out, fd);
	output->owns_fd = owns_fd;
	return true;
}

bool output_open(struct output_file *output, const char *path)
{
	bool is_standard = !path || strcmp(path, "-") == 0;

	output->owns_fd = output->is_file = output->replaces = false;
	snprintf(output->name, sizeof(output->name), "%s",
		 is_standard ? "to standard output" : path);
	if (is_standard)
		return start_stream(output, STDOUT_FILENO, false);
	if (is_folder_path(path))
		return REFUSE("-o %s names a folder; give the name of a file", path);
	return start_stream(output, open_path(output, path), true);
}

bool output_close(struct output_file *output)
{
	int error = out_flush(&output->out) ? 0 : output->out.error;

	if (output->owns_fd && close(output->out.fd) != 0 && !error)
		error = errno;
	output->owns_fd = false;
	return !error || error == EPIPE ||
	       REFUSE("cannot write %s: %s", output->name, strerror(error));
}

bool is_folder_path(const char *path)
{
	struct stat status;

	if (!path || strcmp(path, "-") == 0)
		return false;
	return !path[folder_size(path)] || (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

/* Makes the folder, and those on the way to it. */
static bool make_folder(const char *path)
{
	char part[PATH_MAX];

	for (size_t size = 0; path[size];) {
		size += strspn(path + size, "/");
		size += strcspn(path + size, "/");
		if (!path_fits(snprintf(part, sizeof(part), "%.*s", (int)size, path)) ||
		    (access(part, F_OK) != 0 && make_pending(part, NULL) < 0 && errno != EEXIST))
			return REFUSE("cannot make the folder %s: %s", part, strerror(errno));
	}
	return true;
}

/* Keeps letters, digits and a few signs, so that the name is no path, option or hidden file. */
static void make_safe_stem(char stem[MAX_STEM_SIZE + 1], const char *name)
{
	snprintf(stem, MAX_STEM_SIZE + 1, "%s", *name ? name : "_");
	for (char *at = stem; *at; at++)
		if (!isalnum((uint8_t)*at) && (at == stem || !strchr(".+-", *at)))
			*at = '_';
}

/* How often a name was wanted. Some file systems ignore letter case. NULL if memory ran out. */
static uint64_t *uses_of(struct output_folder *folder, const char *name)
{
	char lower[NAME_MAX + 1] = "";

	for (size_t i = 0; name[i]; i++)
		lower[i] = (char)tolower((uint8_t)name[i]);

	struct string_key key = string_key(lower);

	return table_put(&folder->names, key.a, key.b);
}

/* The second of a name gets "~2", which no stem holds. */
static bool make_file_name(struct output_folder *folder, const char *name,
			   char file_name[NAME_MAX + 1])
{
	make_safe_stem(file_name, name);

	uint64_t *uses = uses_of(folder, file_name);
	size_t size = strlen(file_name);

	if (!uses)
		return REFUSE("out of memory");
	if (++*uses > 1)
		snprintf(file_name + size, NAME_MAX + 1 - size, "~%" PRIu64, *uses);
	return true;
}

bool output_open_in_folder(struct output_file *output, struct output_folder *folder,
			   const char *name, const char *extension)
{
	const char *slash = folder->path[folder_size(folder->path)] ? "/" : "";
	char file_name[NAME_MAX + 1];

	output->owns_fd = output->is_file = output->replaces = false;
	if ((!folder->names.entries.count && !make_folder(folder->path)) ||
	    !make_file_name(folder, name, file_name))
		return false;
	if (!path_fits(snprintf(output->name, sizeof(output->name), "%s%s%s%s", folder->path, slash,
				file_name, extension)))
		return start_stream(output, -1, false);
	output->replaces =
		lstat(output->name, &output->replaced) == 0 && S_ISREG(output->replaced.st_mode);
	return start_stream(output, open_temporary(output, output->name), true);
}
