#include "guest/confine/harden.h"

#include "base/embedded.h"

#include <linux/filter.h>
#include <linux/keyctl.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

EMBED(seccomp_filter, BUILD_FOLDER "/filter.bpf");

bool harden_keyring(struct error *error)
{
    if (syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL) >= 0)
        return true;
    /* No keyrings here, or an engine's filter already keeps us from them. */
    return errno == ENOSYS || errno == EPERM || errno == EACCES ||
           error_errno(error, "cannot leave the caller's keyring");
}

bool harden_bounding_set(struct error *error)
{
    for (cap_value_t each = 0;; each++) {
        int held = cap_get_bound(each);
        if (held < 0)
            return each > 0 || error_errno(error, "cannot read the capability bounding set");
        if (held && cap_drop_bound(each) < 0)
            return error_errno(error, "cannot drop capability %d", each);
    }
}

bool harden_capabilities(const cap_value_t *kept, int count, struct error *error)
{
    cap_t wanted = cap_init();
    bool set =
        wanted && (!count || (cap_set_flag(wanted, CAP_PERMITTED, count, kept, CAP_SET) == 0 &&
                              cap_set_flag(wanted, CAP_EFFECTIVE, count, kept, CAP_SET) == 0));
    cap_t held = set && cap_set_proc(wanted) == 0 ? cap_get_proc() : NULL;
    bool proven = held && cap_compare(held, wanted) == 0;
    if (!proven)
        error_errno(error, "cannot drop capabilities");
    cap_free(wanted);
    cap_free(held);
    return proven;
}

bool harden_system_calls(struct error *error)
{
    static bool is_loaded;
    if (is_loaded)
        return true;
    struct sock_fprog program = {
        .len = (unsigned short)(EMBEDDED_SIZE(seccomp_filter) / sizeof(struct sock_filter)),
        .filter = (struct sock_filter *)(void *)seccomp_filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_errno(error, "cannot set no_new_privs");
    is_loaded = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0) == 0;
    return is_loaded || error_errno(error, "cannot load the seccomp filter");
}
