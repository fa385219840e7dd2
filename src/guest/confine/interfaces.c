#include "guest/confine/interfaces.h"

#include "base/file.h"

#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

/* Up if it is loopback, else down. */
static bool set_state(const char *name, struct error *error)
{
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {0};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    if (fd < 0 || ioctl(fd, SIOCGIFFLAGS, &request) < 0)
        return error_errno(error, "cannot examine the network interface %s", name);
    bool up = request.ifr_flags & IFF_LOOPBACK;
    if (up == (bool)(request.ifr_flags & IFF_UP))
        return true;
    request.ifr_flags ^= IFF_UP;
    return ioctl(fd, SIOCSIFFLAGS, &request) == 0 ||
           error_errno(error, "cannot take the network interface %s %s", name, up ? "up" : "down");
}

bool interfaces_prepare_own(bool opens_low_ports, struct error *error)
{
    /* Where /proc/sys is read-only, listening on such a port fails later, by name. */
    if (opens_low_ports)
        file_write_text("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
    return set_state("lo", error);
}

bool interfaces_lower_others(struct error *error)
{
    struct if_nameindex *all = if_nameindex();
    if (!all)
        return error_errno(error, "cannot list the network interfaces");
    bool lowered = true;
    for (const struct if_nameindex *each = all; lowered && each->if_name; each++)
        lowered = set_state(each->if_name, error);
    if_freenameindex(all);
    return lowered;
}
