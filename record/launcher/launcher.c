#include "record/launcher/launcher.h"

#include "base/bits.h"
#include "record/launcher/path_search.h"

#include <alloca.h>
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="
#define SETTING "TRACEWALK_EMULATE_"

enum {
	HEAD_SIZE = 256,     /* Linux reads so much of a script's first line */
	MAX_ADDED = 12,	     /* to a list of arguments or variables, with the NULL at its end */
	MAX_WORDS = 1 << 16, /* of such a list, which is copied to the stack */
};

enum program_kind {
	PROGRAM_OTHER,
	PROGRAM_AARCH64,
	PROGRAM_SCRIPT,
};

struct program {
	enum program_kind kind;
	char path[PATH_MAX];
	char head[HEAD_SIZE];
};

/* The launcher's fields, as variables. */
#define FIELD(name, field)                                      \
	{                                                       \
		SETTING name, offsetof(struct launcher, field), \
			sizeof(((struct launcher *)0)->field)   \
	}
static const struct setting {
	const char *name;
	size_t offset;
	size_t size;
} settings[] = { FIELD("QEMU", qemu), FIELD("PLUGIN", plugin_option), FIELD("ROOT", root),
		 FIELD("PRELOAD", preload) };

bool launcher_from_environment(struct launcher *launcher)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const char *value = getenv(settings[i].name);

		if (!value)
			return false;
		snprintf((char *)launcher + settings[i].offset, settings[i].size, "%s", value);
	}
	return true;
}

static bool examine(struct program *program, const char *root, const char *path)
{
	const uint8_t *head = (const uint8_t *)program->head;
	int fd = try_file(program->path, root, strlen(root), path) && !access(program->path, X_OK)
			 ? open(program->path, O_RDONLY | O_CLOEXEC)
			 : -1;

	memset(program->head, 0, sizeof(program->head));
	program->kind = PROGRAM_OTHER;
	if (fd < 0)
		return false;
	if (read(fd, program->head, sizeof(program->head) - 1) > 0 && !memcmp(head, "#!", 2))
		program->kind = PROGRAM_SCRIPT;
	else if (!memcmp(head, ELFMAG, SELFMAG) && head[EI_DATA] == ELFDATA2LSB &&
		 load_le16(head + offsetof(Elf64_Ehdr, e_machine)) == EM_AARCH64)
		program->kind = PROGRAM_AARCH64;
	close(fd);
	return program->kind != PROGRAM_OTHER;
}

/* As with the guest's other files, one in the sysroot comes before the host's. */
static void find_program(const struct launcher *launcher, const char *path, struct program *program)
{
	if (*path != '/' || !*launcher->root || !examine(program, launcher->root, path))
		examine(program, "", path);
}

/* Splits the line after #!, as Linux does, and returns the argument or NULL. */
static const char *read_interpreter(char *head, const char **interpreter)
{
	char *end = head + strcspn(head, "\n");
	char *name = head + strlen("#!");

	while (end[-1] == ' ' || end[-1] == '\t')
		end--;
	*end = 0;
	*interpreter = name += strspn(name, " \t");
	name += strcspn(name, " \t");
	if (!*name)
		return NULL;
	*name++ = 0;
	return name + strspn(name, " \t");
}

static size_t count_words(const char *const *words)
{
	size_t count = 0;

	while (words && words[count])
		count++;
	return count;
}

/* Leaves a NULL at the end, and returns where that is. */
static const char **append(const char **to, const char *const *words)
{
	for (; words && *words; words++)
		*to++ = *words;
	*to = NULL;
	return to;
}

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const char **append_qemu(const struct launcher *launcher, const char **to)
{
	to = append(to, WORDS(launcher->qemu, "-plugin", launcher->plugin_option));
	return *launcher->root ? append(to, WORDS("-L", launcher->root)) : to;
}

/* A test suite may call one itself. Ours then stands in, with the same arguments. */
static bool is_qemu(const char *path)
{
	return !strcmp(basename(path), QEMU_NAME) || !strcmp(basename(path), QEMU_NAME "-static");
}

/* Fills in QEMU's command. False if the program is not for it. A script's words stay in program. */
static bool make_command(const struct launcher *launcher, const struct exec_call *call,
			 struct program *program, struct program *interpreter, const char **command)
{
	bool has_name = call->arguments && *call->arguments;
	const char *const *rest = has_name ? call->arguments + 1 : NULL;
	const char **end = append_qemu(launcher, command);

	if (program->kind == PROGRAM_SCRIPT) {
		const char *name;
		const char *argument = read_interpreter(program->head, &name);

		find_program(launcher, name, interpreter);
		if (interpreter->kind != PROGRAM_AARCH64)
			return false;
		end = append(end, WORDS("-0", name, "--", interpreter->path, argument));
		end = append(end, WORDS(program->path));
	} else if (program->kind == PROGRAM_AARCH64 && !is_qemu(call->path)) {
		end = append(end,
			     WORDS("-0", has_name ? *call->arguments : "", "--", program->path));
	} else if (!is_qemu(call->path)) {
		return false;
	}
	append(end, rest);
	return true;
}

/* Copies the variables that are not ours, and gives what others want preloaded. */
static const char **append_foreign(const struct launcher *launcher, const char **to,
				   const char *const *variables, const char **preloads)
{
	size_t ours = strlen(launcher->preload);

	*preloads = "";
	for (; variables && *variables; variables++) {
		if (!strncmp(*variables, PRELOAD, strlen(PRELOAD)))
			*preloads = *variables + strlen(PRELOAD);
		else if (strncmp(*variables, SETTING, strlen(SETTING)) != 0)
			*to++ = *variables;
	}
	if (ours && !strncmp(*preloads, launcher->preload, ours))
		*preloads += ours + ((*preloads)[ours] == ':');
	*to = NULL;
	return to;
}

/* Room for the text of the variables that we set. */
struct variables {
	char preloads[2 * PATH_MAX];
	char settings[sizeof(struct launcher) + ARRAY_SIZE(settings) * sizeof(SETTING "PRELOAD=")];
};

static void make_environment(const struct launcher *launcher, const struct exec_call *call,
			     bool is_emulated, struct variables *text, const char **environment)
{
	const char *ours = is_emulated ? "" : launcher->preload;
	const char *others;
	const char **end = append_foreign(launcher, environment, call->environment, &others);
	char *at = text->settings;

	snprintf(text->preloads, sizeof(text->preloads), PRELOAD "%s%s%s", ours,
		 *ours && *others ? ":" : "", others);
	if (*ours || *others)
		end = append(end, WORDS(text->preloads));
	for (size_t i = 0; *ours && i < ARRAY_SIZE(settings); i++) {
		end = append(end, WORDS(at));
		at += 1 + sprintf(at, "%s=%.*s", settings[i].name, (int)settings[i].size - 1,
				  (const char *)launcher + settings[i].offset);
	}
}

int launcher_exec(const struct launcher *launcher, struct exec_call call, exec_maker *make,
		  void *context)
{
	size_t argument_count = count_words(call.arguments);
	size_t variable_count = count_words(call.environment);

	if (argument_count + variable_count > MAX_WORDS)
		return make(&call, false, context);

	const char **command = alloca((argument_count + MAX_ADDED) * sizeof(*command));
	const char **environment = alloca((variable_count + MAX_ADDED) * sizeof(*environment));
	struct program program, interpreter;
	struct variables text;

	find_program(launcher, call.path, &program);

	bool is_emulated = make_command(launcher, &call, &program, &interpreter, command);

	make_environment(launcher, &call, is_emulated, &text, environment);
	call.environment = environment;
	if (is_emulated) {
		call.path = launcher->qemu;
		call.arguments = command;
	} else if (program.kind == PROGRAM_SCRIPT) {
		call.path = program.path;
	}
	return make(&call, is_emulated, context);
}
