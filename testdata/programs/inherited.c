// inherited show [FILE]         prints what this process has inherited, or writes it to FILE
// inherited KIND COMMAND...     sets up one kind of inheritance, and replaces itself with the command
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

enum { DESCRIPTORS = 64, LONG_TIME = 1000 };

static void show_signals(FILE *out) {
  sigset_t blocked, pending;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  sigpending(&pending);
  for (int n = 1; n < NSIG; n++) {
    struct sigaction action;
    if (!sigaction(n, NULL, &action) && action.sa_handler == SIG_IGN) fprintf(out, "ignored %d\n", n);
    if (sigismember(&blocked, n) == 1) fprintf(out, "blocked %d\n", n);
  }
  const struct timespec no_wait = {0};
  int counts[NSIG] = {0};
  for (int n; (n = sigtimedwait(&pending, NULL, &no_wait)) > 0;) counts[n]++;
  for (int n = 1; n < NSIG; n++)
    if (counts[n]) fprintf(out, "pending %d %d\n", n, counts[n]);
}

static int show(const char *name, const char *file) {
  int flags[DESCRIPTORS];
  for (int fd = 0; fd < DESCRIPTORS; fd++) flags[fd] = fcntl(fd, F_GETFD);
  FILE *out = file ? fopen(file, "w") : stdout;
  for (int fd = 0; fd < DESCRIPTORS; fd++)
    if (flags[fd] >= 0) fprintf(out, "descriptor %d %d\n", fd, flags[fd]);
  show_signals(out);
  for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
    struct rlimit limit;
    getrlimit(resource, &limit);
    fprintf(out, "limit %d %ld %ld\n", resource, (long)limit.rlim_cur, (long)limit.rlim_max);
  }
  for (int which = 0; which < 3; which++) {
    struct itimerval timer;
    getitimer(which, &timer);
    if (timer.it_value.tv_sec) fprintf(out, "timer %d %ld\n", which, (long)timer.it_interval.tv_sec);
  }
  int death, subreaper;
  cpu_set_t cpus;
  prctl(PR_GET_PDEATHSIG, &death);
  prctl(PR_GET_CHILD_SUBREAPER, &subreaper);
  sched_getaffinity(0, sizeof cpus, &cpus);
  fprintf(out, "death %d\nsubreaper %d\nslack %d\ncpus %d\n", death, subreaper, prctl(PR_GET_TIMERSLACK),
          CPU_COUNT(&cpus));
  fprintf(out, "umask %o\nnice %d\npersonality %x\n", umask(0), getpriority(PRIO_PROCESS, 0), personality(0xffffffff));
  const char *group = getenv("GROUP");
  fprintf(out, "group %s\nname %s\n", group && atoi(group) == getpgrp() ? "kept" : "changed", name);
  for (char **entry = environ; *entry; entry++)
    if (!strncmp(*entry, "ODD", 3)) fprintf(out, "variable %s\n", *entry);
  return fclose(out);
}

static void block_all(void) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
}

static void set_attributes(void) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(sched_getcpu(), &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
  umask(027);
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 1);
  personality(ADDR_NO_RANDOMIZE);
  prctl(PR_SET_PDEATHSIG, SIGUSR2);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_TIMERSLACK, 12345);
  for (int which = 0; which < 3; which++)
    setitimer(which, &(struct itimerval){{LONG_TIME + which, 0}, {LONG_TIME, 0}}, NULL);
}

static void lower_limit(int resource, rlim_t soft) {
  struct rlimit limit;
  getrlimit(resource, &limit);
  limit.rlim_cur = soft;
  setrlimit(resource, &limit);
}

// add_odd_variables adds what setenv cannot.
static void add_odd_variables(void) {
  char *const odd[] = {"ODD_Z=1", "ODD_A=2", "ODD_Z=3", "ODD", "ODD_EMPTY=", NULL};
  size_t count = 0;
  while (environ[count]) count++;
  char **both = malloc(count * sizeof *both + sizeof odd);
  memcpy(both, environ, count * sizeof *both);
  memcpy(both + count, odd, sizeof odd);
  environ = both;
}

int main(int argc, char **argv) {
  if (argc < 2) return 2;
  const char *kind = argv[1];
  if (!strcmp(kind, "show")) return show(argv[0], argv[2]);
  char group[16];
  snprintf(group, sizeof group, "%d", getpgrp());
  setenv("GROUP", group, 1);
  if (!strcmp(kind, "ignored")) {
    for (int n = 1; n < NSIG; n++) signal(n, SIG_IGN);
  } else if (!strcmp(kind, "blocked")) {
    block_all();
  } else if (!strcmp(kind, "pending")) {
    block_all();
    const int numbers[] = {SIGINT, SIGUSR1, SIGTERM, SIGCHLD, SIGRTMIN + 3, SIGRTMIN + 3};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) kill(getpid(), numbers[i]);
  } else if (!strcmp(kind, "descriptors")) {
    dup2(1, 3), dup2(1, 20), close(0), close(2);
  } else if (!strcmp(kind, "limits")) {
    lower_limit(RLIMIT_NOFILE, 200), lower_limit(RLIMIT_AS, (rlim_t)1200 << 20), lower_limit(RLIMIT_STACK, 4 << 20);
  } else if (!strcmp(kind, "attributes")) {
    set_attributes();
  } else if (!strcmp(kind, "environment")) {
    add_odd_variables();
  }
  execvp(argv[2], argv + 2);
  return 127;
}
