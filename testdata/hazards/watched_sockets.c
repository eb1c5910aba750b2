// build: -pthread
// The agent looks at the sockets on which threads are blocked. It must take no descriptor and no data of theirs, and
// keep no connection open that the program has closed.
#include "check.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>

enum { CONNECTIONS = 60, PAUSE_US = WAIT_MS * 1000 / CONNECTIONS };

static struct sockaddr_in address = {.sin_family = AF_INET};
static int server;

static void *answer(void *unused) {
  char byte = 0;
  usleep(PAUSE_US);
  CHECK(write(server, "!", 1) == 1);
  CHECK(poll(&(struct pollfd){server, POLLIN, 0}, 1, HUNG_SECONDS * 1000) == 1);
  CHECK(read(server, &byte, 1) == 0 && close(server) == 0);
  return unused;
}

int main(void) {
  int listener = socket(AF_INET, SOCK_STREAM, 0), first = -1;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  CHECK(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
  CHECK(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
  spin(0.05);
  for (int i = 0; i < CONNECTIONS; i++) {
    int ends[2];
    if (i % 2) {
      CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    } else {
      ends[0] = socket(AF_INET, SOCK_STREAM, 0);
      CHECK(connect(ends[0], (struct sockaddr *)&address, sizeof address) == 0);
      ends[1] = accept(listener, NULL, NULL);
    }
    if (first < 0) first = ends[0];
    CHECK(ends[0] == first && ends[1] == first + 1);
    server = ends[1];
    pthread_t thread = start(answer, NULL);
    char byte = 0;
    CHECK(read(ends[0], &byte, 1) == 1 && byte == '!' && close(ends[0]) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
  }
  puts("OK");
}
