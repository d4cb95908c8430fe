// Preloaded into a process, this leaks 256 KiB, a thread and a file twenty times a second.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *leak(void *unused) {
	pthread_t next;
	usleep(50000);
	memset(malloc(256 << 10), 1, 256 << 10);
	open("/dev/null", O_RDONLY | O_CLOEXEC);
	pthread_create(&next, NULL, leak, NULL);
	for (;;) pause();
}

// Signals are blocked in these threads, since Go handles them only on its own.
__attribute__((constructor)) static void start(void) {
	pthread_t first;
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pthread_create(&first, NULL, leak, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}
