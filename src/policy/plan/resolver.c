/* With no route out, names are asked of init, which refuses them and tells the host. */
#include "policy/plan/mounts.h"
#include "policy/plan/place.h"

/* Without the file, or with a link that leads nowhere inside, resolvers ask there anyway. A
 * container gets the file from its runtime, unwatched, so that a DHCP client does not stop it. */
void resolver_add(struct draft *draft)
{
    struct place place;
    if (draft->settings->network.mode != NETWORK_FULL && plan_is_beside_host(draft->plan) &&
        place_find(draft, "/etc/resolv.conf", &place) && system_shows(draft, place.real))
        mounts_put(draft, mounts_own_file(draft, place.real, PLAN_RESOLVER,
                                          "names are asked of the sandbox's init"));
}
