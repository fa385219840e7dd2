#include "network/host_network.h"

#include "base/text.h"

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/utsname.h>

typedef void answer_reader(const void *payload, void *result);

/* Sends one request and reads its answers. Returns 0, or the kernel's errno, or -1 if it could not
 * be asked. */
static int ask(int protocol, const struct nlmsghdr *request, answer_reader *reader, void *result)
{
    AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);
    if (fd < 0 || send(fd, request, request->nlmsg_len, 0) < 0)
        return -1;
    for (;;) {
        struct nlmsghdr answers[8192 / sizeof(struct nlmsghdr)];
        ssize_t left = recv(fd, answers, sizeof(answers), 0);
        if (left <= 0)
            return -1;
        for (struct nlmsghdr *answer = answers; NLMSG_OK(answer, left);
             answer = NLMSG_NEXT(answer, left)) {
            if (answer->nlmsg_type == NLMSG_DONE || answer->nlmsg_type == NLMSG_ERROR)
                return errno = -*(const int *)NLMSG_DATA(answer);
            reader(NLMSG_DATA(answer), result);
            if (!(answer->nlmsg_flags & NLM_F_MULTI))
                return 0;
        }
    }
}

static void read_route(const void *payload, void *is_own)
{
    const struct rtmsg *route = payload;
    *(bool *)is_own = route->rtm_type == RTN_LOCAL || route->rtm_type == RTN_ANYCAST;
}

bool host_network_owns_address(const struct address *address)
{
    bool is_ipv4 = address_is_ipv4(address);
    size_t size = is_ipv4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    struct {
        struct nlmsghdr header;
        struct rtmsg route;
        struct rtattr attribute;
        uint8_t destination[sizeof(address->bytes)];
    } request = {
        .header = {.nlmsg_len = (uint32_t)NLMSG_LENGTH(sizeof(struct rtmsg) + RTA_LENGTH(size)),
                   .nlmsg_type = RTM_GETROUTE,
                   .nlmsg_flags = NLM_F_REQUEST},
        .route = {.rtm_family = is_ipv4 ? AF_INET : AF_INET6, .rtm_dst_len = (uint8_t)(size * 8)},
        .attribute = {.rta_len = (uint16_t)RTA_LENGTH(size), .rta_type = RTA_DST},
    };
    memcpy(request.destination, address->bytes + sizeof(address->bytes) - size, size);
    bool is_own = false;
    return ask(NETLINK_ROUTE, &request.header, read_route, &is_own) < 0 || is_own;
}

static void read_listener(const void *payload, void *ports)
{
    static const char *const reached[] = {"127.0.0.1", "0.0.0.0", "::1", "::"};
    const struct inet_diag_msg *listener = payload;
    struct address address = address_from_ipv4(listener->id.idiag_src);
    if (listener->idiag_family == AF_INET6)
        memcpy(address.bytes, listener->id.idiag_src, sizeof(address.bytes));
    struct address_text spelled = address_format(&address);
    for (size_t i = 0; i < COUNT_OF(reached); i++)
        if (!strcmp(spelled.text, reached[i]))
            ports_put(ports, ntohs(listener->id.idiag_sport), true);
}

static bool list_family(uint8_t family, struct ports *ports)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 query;
    } request = {
        .header = {.nlmsg_len = sizeof(request),
                   .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                   .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
        .query = {.sdiag_family = family,
                  .sdiag_protocol = IPPROTO_TCP,
                  .idiag_states = 1 << TCP_LISTEN},
    };
    return ask(NETLINK_SOCK_DIAG, &request.header, read_listener, ports) == 0;
}

bool host_network_list_listeners(struct ports *ports)
{
    list_family(AF_INET6, ports); /* which a kernel may lack */
    return list_family(AF_INET, ports);
}

bool host_network_is_own_name(const char *name)
{
    struct utsname system;
    size_t length = strcspn(name, ".");
    return text_equal(name, "localhost") || text_ends_with(name, ".localhost") ||
           text_starts_with(name, "qodersbx-") ||
           (uname(&system) == 0 && strcspn(system.nodename, ".") == length &&
            strncasecmp(name, system.nodename, length) == 0 &&
            (!name[length] || strcasecmp(name, system.nodename) == 0));
}
