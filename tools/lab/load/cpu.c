/*
 * spin    steps=N of arithmetic, about a nanosecond each
 * fork    the same in a new process
 * switch  a byte to a child and back through pipes
 */
#include <sys/wait.h>
#include <unistd.h>

#include "tools/lab/load/load.h"

static long steps;
static int there[2], back[2];

static void prepare_steps(void)
{
	steps = setting("steps", 1000000);
}

void compute(long step_count)
{
	static volatile uint64_t result;
	uint64_t value = result;

	for (long i = 0; i < step_count; i++)
		value = value * 6364136223846793005ULL + 1;
	result = value;
}

static void spin(void)
{
	compute(steps);
}

static void spin_in_child(void)
{
	pid_t child = fork();

	require(child >= 0, "fork");
	if (!child) {
		spin();
		_exit(0);
	}
	waitpid(child, NULL, 0);
}

static void start_echo(void)
{
	char byte;

	require(!pipe(there) && !pipe(back), "pipe");
	if (fork())
		return;
	close(there[1]);
	while (read(there[0], &byte, 1) == 1)
		require(write(back[1], &byte, 1) == 1, "write");
	_exit(0);
}

static void round_trip(void)
{
	char byte = 0;

	require(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1, "pipe");
}

const struct work cpu_works[] = {
	{ "spin", prepare_steps, spin },
	{ "fork", prepare_steps, spin_in_child },
	{ "switch", start_echo, round_trip },
	{ 0 },
};
