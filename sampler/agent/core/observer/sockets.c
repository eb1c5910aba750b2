// A Unix socket knows which process made its other end. That of a TCP connection within the host is found in the
// kernel's table, and then among the job's descriptors.
#include "core/observer/sockets.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/proc.h"
#include "base/text.h"
#include "core/settings.h"

static const struct socket_peer outside = {.peer = PEER_OUTSIDE};

// borrow returns a descriptor of the observer's own for the socket, or -1. The program's table stays as it is.
static long borrow(int fd, uint64_t inode) {
  long process = SYS(SYS_pidfd_open, settings.pid, 0);
  if (process < 0) return -1;
  long copy = SYS(SYS_pidfd_getfd, process, fd, 0);
  SYS(SYS_close, process);
  if (copy < 0) return -1;
  struct stat status;
  status.st_ino = 0;
  SYS(SYS_fstat, copy, &status);
  if (status.st_ino == inode) return copy;
  SYS(SYS_close, copy);
  return -1;
}

// option returns the first int of a socket's option, which of a peer's credentials is the process; or 0.
static int option(long fd, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  SYS(SYS_getsockopt, fd, SOL_SOCKET, name, &value, &size);
  return value;
}

// The last 32 bits of an address are enough to tell it within a host, and are alike for IPv4 and its image in IPv6.
struct endpoint {
  uint32_t address, port;
};

struct connection {
  struct endpoint local, remote;
  bool listens;
  uint64_t inode; // 0 until it is accepted
};

static bool same(struct endpoint a, struct endpoint b) { return a.address == b.address && a.port == b.port; }

// The table shows the bytes of 127.x.x.x and ::1 as little-endian numbers.
static bool is_loopback(struct endpoint e) { return (e.address & 0xff) == IN_LOOPBACKNET || e.address == 1 << 24; }

static const char *next_word(const char *p) {
  while (*p && *p != ' ') p++;
  while (*p == ' ') p++;
  return p;
}

static struct endpoint parse_endpoint(const char *p) {
  struct endpoint e = {.address = (uint32_t)text_digits(&p, 16)};
  p += *p == ':';
  e.port = (uint32_t)text_digits(&p, 16);
  return e;
}

// A line has a number, both endpoints, the state, five more words and the inode.
static struct connection parse_connection(const char *p) {
  enum { LISTEN = 10, STATE_TO_INODE = 6 };
  struct connection c;
  while (*p == ' ') p++;
  p = next_word(p);
  c.local = parse_endpoint(p);
  p = next_word(p);
  c.remote = parse_endpoint(p);
  p = next_word(p);
  c.listens = text_digits(&p, 16) == LISTEN;
  for (int i = 0; i < STATE_TO_INODE; i++) p = next_word(p);
  c.inode = text_number(&p);
  return c;
}

struct lookup {
  uint64_t inode;
  bool found;
  struct connection own;
  uint64_t other; // the inode of its other end, or until that is found of the socket that listens there
};

static bool find_own(const char *line, void *data) {
  struct lookup *l = data;
  l->own = parse_connection(line);
  l->found = l->own.inode == l->inode;
  return !l->found;
}

static bool find_other(const char *line, void *data) {
  struct lookup *l = data;
  struct connection c = parse_connection(line);
  l->found = c.inode && same(c.local, l->own.remote) && same(c.remote, l->own.local);
  if (l->found || (c.listens && c.local.port == l->own.remote.port)) l->other = c.inode;
  return !l->found;
}

static void search_tables(bool (*visit)(const char *line, void *data), struct lookup *l) {
  l->found = false;
  proc_lines("/proc/self/net/tcp", visit, l);
  if (!l->found) proc_lines("/proc/self/net/tcp6", visit, l);
}

static struct socket_peer tcp_peer(int fd, uint64_t inode) {
  struct lookup l = {.inode = inode};
  search_tables(find_own, &l);
  if (!l.found) return outside;
  if (l.own.listens) return (struct socket_peer){is_loopback(l.own.local) ? PEER_IN_RANK : PEER_NONE, .listens = true};
  if (!is_loopback(l.own.remote) && l.own.remote.address != l.own.local.address) return outside;
  search_tables(find_other, &l);
  if (!l.other) return outside;
  char buffer[32];
  struct line file = LINE(buffer);
  line_add(&file, "socket:[");
  line_add_number(&file, l.other);
  line_add(&file, "]");
  return (struct socket_peer){.peer = job_holder(buffer, S_IRUSR, fd)};
}

struct socket_peer socket_peer(int fd, uint64_t inode) {
  long copy = borrow(fd, inode);
  if (copy < 0) return tcp_peer(fd, inode); // before Linux 5.6, and in some containers
  int domain = option(copy, SO_DOMAIN), protocol = option(copy, SO_PROTOCOL), maker = option(copy, SO_PEERCRED);
  bool listens = option(copy, SO_ACCEPTCONN);
  SYS(SYS_close, copy);
  if (domain == AF_UNIX && listens) return (struct socket_peer){PEER_IN_RANK, .listens = true};
  if (domain == AF_UNIX) return (struct socket_peer){job_peer(maker), .own = maker == settings.pid};
  return (domain == AF_INET || domain == AF_INET6) && protocol == IPPROTO_TCP ? tcp_peer(fd, inode) : outside;
}
