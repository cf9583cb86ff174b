#include "cli/command.h"
#include "cli/heap.h"
#include "cli/mapped_code.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static const struct command *const commands[] = { &info_command,   &dump_command,  &profile_command,
						  &report_command, &diff_command,  &history_command,
						  &replay_command, &record_command };

enum {
	MAX_GROUPS = 1 + SHARED_GROUP_COUNT + 1 /* a command's own, the shared ones, and the end */
};

static enum exit_status end_printing(struct out *out)
{
	if (out_flush(out))
		return EXIT_DONE;
	say("cannot write to standard output: %s", strerror(out->error));
	return EXIT_FAILED;
}

static enum exit_status print_version(void)
{
	struct out out;

	out_to_fd(&out, STDOUT_FILENO);
	out_format(&out, "tracewalk %s\n", tw_version());
	return end_printing(&out);
}

static enum exit_status print_overview(int fd)
{
	struct out out;

	out_to_fd(&out, fd);
	out_text(&out, "usage: tracewalk COMMAND [OPTION...] INPUT...\n\n"
		       "Decodes Arm hardware trace.\n\nCommands:\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		out_format(&out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	out_text(&out, "\nINPUT is a perf.data file, a snapshot folder or raw trace; - is standard "
		       "input.\n'tracewalk COMMAND --help' shows a command's options, and "
		       "'tracewalk --version'\nthe version.\n");
	return end_printing(&out);
}

static void list_groups(const struct command *command, struct job *job, void *values,
			struct option_group groups[MAX_GROUPS])
{
	groups[0] = (struct option_group){ "Options", command->options, values };
	job_list_groups(job, command->shared_options, groups + 1);
}

static enum exit_status print_help(const struct command *command)
{
	struct option_group groups[MAX_GROUPS];
	struct out out;

	list_groups(command, NULL, NULL, groups);
	out_to_fd(&out, STDOUT_FILENO);
	out_format(&out, "usage: tracewalk %s [OPTION...] %s\n\n%s", command->name,
		   command->operands, command->details);
	options_help(&out, groups);
	out_format(&out, "\nExamples:\n%s", command->examples);
	return end_printing(&out);
}

/* Says so if there is none. */
static const struct command *find_command(const char *name)
{
	struct suggestion suggestion = { .word = name };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(commands[i]->name, name) == 0)
			return commands[i];
		suggestion_offer(&suggestion, commands[i]->name);
	}
	if (name[0] == '-')
		say("a command must come before %s; see 'tracewalk --help'", name);
	else if (suggestion.best)
		say("there is no command '%s'; did you mean '%s'?", name, suggestion.best);
	else
		say("there is no command '%s'; see 'tracewalk --help'", name);
	return NULL;
}

static bool has_option(char *const *words, const char *option)
{
	for (; *words && strcmp(*words, "--") != 0; words++)
		if (strcmp(*words, option) == 0)
			return true;
	return false;
}

static bool check_operands(const struct command *command, const struct operands *operands)
{
	if (operands->count < command->least_operands)
		return REFUSE("%s needs %s; see 'tracewalk %s --help'", command->name,
			      command->operands, command->name);
	if (operands->count > command->most_operands)
		return REFUSE("%s takes %s%s, but '%s' is another", command->name,
			      command->most_operands == 1 ? "one " : "", command->operands,
			      operands->items[command->most_operands]);
	return true;
}

static enum exit_status run_command(const struct command *command, char **words)
{
	struct option_group groups[MAX_GROUPS];
	enum exit_status status = EXIT_USAGE;
	void *values = calloc(1, command->values_size);
	struct job job = { 0 };

	if (!values) {
		say("out of memory");
		return EXIT_FAILED;
	}
	list_groups(command, &job, values, groups);
	heap_use_huge_pages();
	mapped_code_allow();
	memory_watch();
	if (options_parse(command->name, groups, words, &job.operands) &&
	    check_operands(command, &job.operands) && job_prepare(&job))
		status = command->run(&job, values);
	else if (memory_ran_out())
		status = EXIT_FAILED;
	job_free(&job);
	free(values);
	return status;
}

/* Keeps a closed standard stream's number from going to a file of ours. Using it still fails. */
static void hold_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && errno == EBADF)
			open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

static enum exit_status run(char **words)
{
	bool wants_help = has_option(words, "--help") || has_option(words, "-h");

	if (!*words) {
		print_overview(STDERR_FILENO);
		return EXIT_USAGE;
	}
	if (has_option(words, "--version"))
		return print_version();
	if (strcmp(*words, "help") == 0) {
		wants_help = true;
		words++;
	}
	if (wants_help && (!*words || **words == '-' || strcmp(*words, "help") == 0))
		return print_overview(STDOUT_FILENO);

	const struct command *command = find_command(*words);

	if (!command)
		return EXIT_USAGE;
	return wants_help ? print_help(command) : run_command(command, words + 1);
}

int main(int argc, char **argv)
{
	hold_standard_streams();
	outputs_guard();
	return (int)run(argv + MIN(argc, 1));
}
