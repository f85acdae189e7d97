/* qemu-user 7.2 refuses IP_MULTICAST_IF, after which Fast DDS sends nothing and logs nothing.
   The tests use no multicast, so the option is skipped. */
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int setsockopt(int socket, int level, int option, const void *value, socklen_t size) {
  if (level == IPPROTO_IP && option == IP_MULTICAST_IF) {
    return 0;
  }
  return syscall(SYS_setsockopt, socket, level, option, value, size);
}
