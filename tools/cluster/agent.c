// SPDX-License-Identifier: GPL-2.0
/*
 * Runs commands in the test cluster's guests.
 *
 *   agent listen ADDRESS             serve the other guests on the control network
 *   agent port DEVICE                serve the host, once, on a virtio port
 *   agent call [-i] WHERE COMMAND... run COMMAND there; -i passes standard input on
 *
 * WHERE is a guest's address, or the path of the unix socket behind its port.
 * The command gets the caller's directory and environment, except for $NODE.
 * When the caller goes away, the command's process group gets SIGTERM.
 *
 * There is no authentication: only guests listen, on their private network.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define AGENT_PORT	7
#define AGENT_FAILED	255		/* exit status, as in ssh */
#define MAX_STRING	(128 * 1024)	/* what execve() takes for one argument */

/* The three streams have the numbers of their file descriptors. */
enum frame_type { STDIN, STDOUT, STDERR, ARGUMENT, VARIABLE, RUN_IN, EXITED };

static struct {
	struct {
		uint32_t type;
		uint32_t len;
	} head;
	char data[MAX_STRING + 1];
} frame;

static bool write_all(int fd, const void *buf, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t n = write(fd, (const char *)buf + done, len - done);

		if (n < 0)
			return false;
		done += n;
	}
	return true;
}

static bool read_all(int fd, void *buf, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t n = read(fd, (char *)buf + done, len - done);

		if (n <= 0)
			return false;
		done += n;
	}
	return true;
}

/* A failure here shows as the end of the connection at the next read. */
static void send_frame(int conn, enum frame_type type, size_t len)
{
	frame.head.type = type;
	frame.head.len = len;
	write_all(conn, &frame, sizeof(frame.head) + len);
}

static void send_string(int conn, enum frame_type type, const char *string)
{
	size_t len = strlen(string);

	if (len > MAX_STRING)
		errx(AGENT_FAILED, "too long: %.40s...", string);
	memcpy(frame.data, string, len);
	send_frame(conn, type, len);
}

static bool receive_frame(int conn)
{
	if (!read_all(conn, &frame.head, sizeof(frame.head)) || frame.head.len > MAX_STRING)
		return false;
	frame.data[frame.head.len] = '\0';
	return read_all(conn, frame.data, frame.head.len);
}

/* Sends what @from has to read. At its end, sends an empty frame and stops polling it. */
static size_t forward(int conn, enum frame_type type, struct pollfd *from)
{
	ssize_t n = read(from->fd, frame.data, MAX_STRING);

	if (n <= 0) {
		from->fd = -1;
		n = 0;
	}
	send_frame(conn, type, n);
	return n;
}

static void *checked(void *allocation)
{
	if (!allocation)
		err(AGENT_FAILED, "out of memory");
	return allocation;
}

/* Takes on the caller's environment. Leaves its directory in the frame. */
static char **receive_request(int conn)
{
	char *node = checked(strdup(getenv("NODE") ?: ""));
	char **argv = NULL;
	size_t argc = 0;
	bool received;

	clearenv();
	while ((received = receive_frame(conn))) {
		if (frame.head.type == ARGUMENT) {
			argv = checked(reallocarray(argv, argc + 2, sizeof(*argv)));
			argv[argc++] = checked(strdup(frame.data));
			argv[argc] = NULL;
		} else if (frame.head.type == VARIABLE) {
			putenv(checked(strdup(frame.data)));
		} else {
			break;
		}
	}
	if (!received || frame.head.type != RUN_IN || !argc)
		errx(AGENT_FAILED, "bad request");
	setenv("NODE", node, 1);
	free(node);
	return argv;
}

/* Starts the command, and puts our ends of its three streams in @ends. */
static pid_t spawn(char **argv, const char *dir, int *ends)
{
	int theirs[3];
	pid_t pid;

	for (int i = STDIN; i <= STDERR; i++) {
		int fds[2];

		if (pipe2(fds, O_CLOEXEC))
			err(AGENT_FAILED, "pipe");
		ends[i] = fds[i == STDIN];
		theirs[i] = fds[i != STDIN];
	}
	pid = fork();
	if (pid < 0)
		err(AGENT_FAILED, "fork");
	for (int i = STDIN; i <= STDERR; i++) {
		if (!pid)
			dup2(theirs[i], i);
		close(theirs[i]);
	}
	if (pid)
		return pid;

	setsid();
	signal(SIGINT, SIG_DFL);
	signal(SIGQUIT, SIG_DFL);
	signal(SIGPIPE, SIG_DFL);
	if (chdir(dir))
		err(AGENT_FAILED, "%s", dir);
	execvp(argv[0], argv);
	err(errno == ENOENT ? 127 : 126, "%s", argv[0]);
}

/* What the command left running may go on writing, and must not die of SIGPIPE. */
static void discard_output(struct pollfd *streams)
{
	while (streams[0].fd >= 0 || streams[1].fd >= 0) {
		poll(streams, 2, -1);
		for (int i = 0; i < 2; i++)
			if (streams[i].revents && read(streams[i].fd, frame.data, MAX_STRING) <= 0)
				streams[i].fd = -1;
	}
}

static void serve(int conn)
{
	enum { CALLER = STDIN, COMMAND = STDERR + 1, WATCHED };
	char **argv = receive_request(conn);
	struct pollfd fds[WATCHED];
	int ends[3], status;
	pid_t pid;

	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	pid = spawn(argv, frame.data, ends);
	fds[CALLER].fd = conn;
	fds[STDOUT].fd = ends[STDOUT];
	fds[STDERR].fd = ends[STDERR];
	fds[COMMAND].fd = pidfd_open(pid, 0);
	if (fds[COMMAND].fd < 0)
		err(AGENT_FAILED, "pidfd_open");
	for (int i = 0; i < WATCHED; i++)
		fds[i].events = POLLIN;

	do {
		if (poll(fds, WATCHED, -1) < 0)
			err(AGENT_FAILED, "poll");
		for (int i = STDOUT; i <= STDERR; i++)
			if (fds[i].revents)
				forward(conn, i, &fds[i]);
		if (!fds[CALLER].revents)
			continue;
		if (!receive_frame(conn)) {
			/* Just after fork() there is no such group yet. */
			if (kill(-pid, SIGTERM))
				kill(pid, SIGTERM);
			fds[CALLER].fd = -1;
		} else if (frame.head.len) {
			write_all(ends[STDIN], frame.data, frame.head.len);
		} else {
			close(ends[STDIN]);
		}
	} while (!fds[COMMAND].revents);

	/* Waiting for the end of the output would be waiting for daemons. */
	for (int i = STDOUT; i <= STDERR; i++) {
		int left = 0;

		ioctl(ends[i], FIONREAD, &left);
		while (left > 0 && fds[i].fd >= 0)
			left -= forward(conn, i, &fds[i]);
	}
	waitpid(pid, &status, 0);
	frame.data[0] = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	send_frame(conn, EXITED, 1);
	discard_output(&fds[STDOUT]);

	/* Closing with input unread would reset the connection and lose the status. */
	while (receive_frame(conn))
		;
}

static int tcp_socket(const char *address, struct sockaddr_in *sin)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

	*sin = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(AGENT_PORT) };
	if (!inet_aton(address, &sin->sin_addr))
		errx(AGENT_FAILED, "not an address: %s", address);
	if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)))
		err(AGENT_FAILED, "socket");
	return fd;
}

/*
 * The kernel patches its receive path when the first socket asks for timestamps, and again
 * when the last is closed. QEMU before 8.1 can then leave another CPU running a stale
 * breakpoint. With one such socket always open, the tests' own cause no patching.
 */
static void keep_timestamps_on(int fd)
{
	int on = 1;

	if (sysconf(_SC_NPROCESSORS_ONLN) > 1 &&
	    setsockopt(fd, SOL_SOCKET, SO_TIMESTAMP, &on, sizeof(on)))
		err(AGENT_FAILED, "SO_TIMESTAMP");
}

/* Goes into the background once it is listening. */
static int serve_network(const char *address)
{
	struct sockaddr_in sin;
	int listener = tcp_socket(address, &sin);

	keep_timestamps_on(listener);
	if (bind(listener, (struct sockaddr *)&sin, sizeof(sin)) ||
	    listen(listener, SOMAXCONN) || daemon(0, 1))
		err(AGENT_FAILED, "%s", address);
	signal(SIGCHLD, SIG_IGN);
	for (;;) {
		int conn = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

		if (conn < 0)
			continue;
		if (!fork()) {
			serve(conn);
			return 0;
		}
		close(conn);
	}
}

static int serve_port(const char *device)
{
	struct pollfd port = { .fd = open(device, O_RDWR | O_CLOEXEC), .events = POLLIN };

	if (port.fd < 0)
		err(AGENT_FAILED, "%s", device);
	/* A port reports a hang-up until the host connects. */
	while (poll(&port, 1, -1) > 0 && (port.revents & POLLHUP))
		usleep(50000);
	serve(port.fd);
	return 0;
}

static int connect_to(const char *where)
{
	struct sockaddr_un sun = { .sun_family = AF_UNIX };
	struct sockaddr_in sin;
	int fd, failed;

	if (strchr(where, '/')) {
		/* From within its directory, since sun_path is short. */
		char *dir = checked(strndup(where, strrchr(where, '/') - where + 1));
		int back = open(".", O_PATH | O_CLOEXEC);

		strncpy(sun.sun_path, where + strlen(dir), sizeof(sun.sun_path) - 1);
		fd = socket(AF_UNIX, SOCK_STREAM, 0);
		failed = chdir(dir) || connect(fd, (struct sockaddr *)&sun, sizeof(sun)) ||
			 fchdir(back);
		close(back);
		free(dir);
	} else {
		fd = tcp_socket(where, &sin);
		failed = connect(fd, (struct sockaddr *)&sin, sizeof(sin));
	}
	if (failed)
		err(AGENT_FAILED, "%s", where);
	return fd;
}

static int call(const char *where, char **argv, bool with_input)
{
	int conn = connect_to(where);
	struct pollfd fds[] = {
		{ .fd = conn, .events = POLLIN },
		{ .fd = with_input ? STDIN : -1, .events = POLLIN },
	};

	/* So that killing the subshell of "on 2 command &" ends the command. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);

	for (char **arg = argv; *arg; arg++)
		send_string(conn, ARGUMENT, *arg);
	for (char **var = environ; *var; var++)
		send_string(conn, VARIABLE, *var);
	send_string(conn, RUN_IN, checked(getcwd(NULL, 0)));
	if (!with_input)
		send_frame(conn, STDIN, 0);

	while (poll(fds, 2, -1) > 0) {
		if (fds[1].revents)
			forward(conn, STDIN, &fds[1]);
		if (!fds[0].revents)
			continue;
		if (!receive_frame(conn))
			break;
		if (frame.head.type == EXITED)
			return (unsigned char)frame.data[0];
		write_all(frame.head.type == STDOUT ? STDOUT : STDERR, frame.data, frame.head.len);
	}
	errx(AGENT_FAILED, "lost the connection to %s", where);
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "listen"))
		return serve_network(argv[2]);
	if (argc == 3 && !strcmp(argv[1], "port"))
		return serve_port(argv[2]);
	if (argc > 3 && !strcmp(argv[1], "call")) {
		bool with_input = argc > 4 && !strcmp(argv[2], "-i");

		return call(argv[2 + with_input], argv + 3 + with_input, with_input);
	}
	errx(AGENT_FAILED, "usage: listen ADDRESS | port DEVICE | call [-i] WHERE COMMAND...");
}
