/*
 * The command, with elfutils' client, against a server of the test's own on the loopback address.
 */
#include "tests/support/names.h"
#include "tests/support/toolchain.h"

#include <arpa/inet.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define BASE 0x7f0000000000
/* The capture has it with zeros added. */
#define ID     "0123456789abcdef0123456789abcdef"
#define SERVED "served/buildid/" ID

/* Gives the scratch file that a request names. */
static void answer(FILE *client)
{
	char line[512], path[256] = "";
	struct bytes body = { 0 };
	int status = 404;

	while (fgets(line, sizeof(line), client) && *line != '\r')
		sscanf(line, "GET /%255s", path);
	scratch_text("asked", path);
	if (!access(scratch_path(path), F_OK)) {
		status = 200;
		body = bytes_of_file(scratch_path(path));
	}
	dprintf(fileno(client), "HTTP/1.0 %d Status\r\nContent-Length: %zu\r\n\r\n", status,
		body.count);
	send(fileno(client), body.items, body.count, MSG_NOSIGNAL);
	ARRAY_FREE(&body);
	fclose(client);
}

/* Until it listens, it refuses connections. */
static int bind_to_loopback(char *url, size_t size)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	REQUIRE(fd >= 0, "no socket");
	REQUIRE_OK(bind(fd, (struct sockaddr *)&address, sizeof(address)));
	REQUIRE_OK(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }));
	snprintf(url, size, "http://127.0.0.1:%u/served", ntohs(address.sin_port));
	return fd;
}

static pid_t start_server(int listener)
{
	REQUIRE_OK(listen(listener, 8));

	pid_t pid = fork();

	REQUIRE(pid >= 0, "cannot fork");
	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (int client; (client = accept(listener, NULL, NULL)) >= 0;)
		answer(fdopen(client, "r"));
	_exit(1);
}

static void prepare(void)
{
	static const char source[] = ".type hidden, %function; hidden: nop; ret; .size hidden, 8";
	struct perf_file file = spe_file_start("perf.data", 0, 0);

	build_elf("full", "aarch64-linux-gnu",
		  "-shared -z max-page-size=4096 -Ttext=0x11000 --build-id=0x" ID, source);
	build_elf("other", "aarch64-linux-gnu",
		  "-shared -z max-page-size=4096 -Ttext=0x11000 --build-id=0x0123", source);
	run_in_scratch(
		"llvm-strip-19 full -o stripped; llvm-objcopy-19 --only-keep-debug full debug");
	perf_write_build_id(file.writer, "/lib.so", ID "00000000", false);
	perf_write_map(file.writer, STAMP(7, 0, 2),
		       &(struct perf_map){ "/lib.so", BASE, 0x1000, 0x1000 });
	spe_file_add_loads(&file, STAMP(7, 0, 100), (uint64_t[]){ BASE, BASE + 4, 0 });
	perf_file_finish(&file);
}

TEST(fetches_what_is_not_at_hand)
{
	static char up[64], down[64];
	static const struct {
		const char *setup;
		const char *url;
		const char *words;
	} rows[] = {
		{ "cp full " SERVED "/executable", up, "hidden=2, asked" },
		{ "cp full " SERVED "/executable; cp other root/lib.so", up, "hidden=2, asked" },
		{ "cp debug " SERVED "/debuginfo; cp stripped root/lib.so", up, "hidden=2, asked" },
		{ "cp debug " SERVED "/debuginfo", up, "hidden=2, asked" },
		{ "cp other " SERVED "/executable", up, "null=2, wrong build ID, asked" },
		{ "true", up, "null=2, no code, asked" },
		{ "true", down, "null=2, debuginfod failed, no code" },
		{ "cp full root/lib.so", up, "hidden=2" },
		{ "cp full " SERVED "/executable", "", "null=2, no code" },
	};

	prepare();

	int listener = bind_to_loopback(up, sizeof(up));
	int refuser = bind_to_loopback(down, sizeof(down));
	pid_t server = start_server(listener);

	FOR_ROWS(row, rows) {
		char command[1024];

		run_in_scratch("rm -rf served root cache asked; mkdir -p root " SERVED "; %s",
			       row->setup);
		snprintf(command, sizeof(command),
			 "no_proxy='*' DEBUGINFOD_URLS=%s DEBUGINFOD_CACHE_PATH=cache "
			 "tracewalk report perf.data --sysroot root 2>said %s; "
			 "grep -Eo 'debuginfod failed|no code|wrong build ID' said || true; "
			 "find . -name asked -printf '%%f'",
			 row->url, FUNCTION_COUNTS);
		assert_string_equal(words_from_command(command).text, row->words);
	}
	kill(server, SIGKILL);
	waitpid(server, NULL, 0);
	close(listener);
	close(refuser);
}

RUN_TESTS(cmocka_unit_test(fetches_what_is_not_at_hand))
