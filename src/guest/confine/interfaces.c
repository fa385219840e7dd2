#include "guest/confine/interfaces.h"

#include "base/address.h"
#include "base/file.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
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

/* Where /proc/sys is read-only, listening on such a port fails later, by name. */
void interfaces_open_low_ports(void)
{
    file_write_text("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
}

bool interfaces_prepare_own(bool opens_low_ports, struct error *error)
{
    if (opens_low_ports)
        interfaces_open_low_ports();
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

/* As `ip route add local ADDRESS dev lo`. An address on the interface would do too, but would
 * change which families getaddrinfo() asks for. */
static void add_local_route(const struct address *address)
{
    bool is_ipv4 = address_is_ipv4(address);
    size_t size = is_ipv4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    struct {
        struct nlmsghdr header;
        struct rtmsg route;
        struct rtattr device_field;
        uint32_t device;
        struct rtattr address_field;
        uint8_t address[sizeof address->bytes];
    } request = {
        .header = {.nlmsg_type = RTM_NEWROUTE, .nlmsg_flags = NLM_F_REQUEST | NLM_F_CREATE},
        .route = {.rtm_family = is_ipv4 ? AF_INET : AF_INET6,
                  .rtm_dst_len = (uint8_t)(size * 8),
                  .rtm_table = RT_TABLE_LOCAL,
                  .rtm_scope = RT_SCOPE_HOST,
                  .rtm_type = RTN_LOCAL},
        .device_field = {RTA_LENGTH(sizeof request.device), RTA_OIF},
        .device = if_nametoindex("lo"),
        .address_field = {RTA_LENGTH(size), RTA_DST}};
    size_t unused = sizeof request.address - size;
    memcpy(request.address, address->bytes + unused, size);
    request.header.nlmsg_len = (uint32_t)(sizeof request - unused);
    AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (fd >= 0)
        send(fd, &request, request.header.nlmsg_len, 0);
}

void interfaces_add_local(const struct strings *addresses)
{
    struct address address;
    EACH (text, addresses)
        if (address_parse(*text, &address))
            add_local_route(&address);
}
