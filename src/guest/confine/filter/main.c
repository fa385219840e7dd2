/* Run by the build: writes the system-call filter to standard output. Compiling it takes libseccomp
 * longer than a whole sandbox takes to start, so that is done once, here. */
#include "base/base.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static const char *const denied[] = {
    /* Namespaces, and both mount APIs. */
    "setns", "mount", "umount", "umount2", "pivot_root", "chroot", "open_tree", "move_mount",
    "fsopen", "fsconfig", "fsmount", "fspick", "mount_setattr", "open_by_handle_at",
    /* Parts of the kernel that no namespace divides, and favourites of exploits. */
    "bpf", "perf_event_open", "userfaultfd", "syslog", "acct", "quotactl", "reboot", "swapon",
    "swapoff", "kexec_load", "kexec_file_load", "init_module", "finit_module", "delete_module",
    "iopl", "ioperm", "vhangup", "settimeofday", "clock_settime", "clock_settime64"};

/* Programs fall back from these when they seem absent. A filter cannot read clone3's flags, and
 * does not see what io_uring does. */
static const char *const absent[] = {
    "clone3",  "io_uring_setup", "io_uring_enter", "io_uring_register",
    "add_key", "request_key",    "keyctl"};

/* The kernel looks at the low 32 bits of these arguments alone, so the filter must too. */
#define LOW_BITS_ARE(argument, value) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, UINT32_MAX, value)
#define HAS_FLAG(argument, flag) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, flag, flag)

#ifdef __s390__
enum { CLONE_FLAGS_AT = 1 };
#else
enum { CLONE_FLAGS_AT = 0 };
#endif

/* Since Linux 5.1, new calls get the same numbers, in the same order, on every architecture. */
enum {
    CALL_BASE = SYS_open_tree - 428,
    CALL_QUOTACTL_FD = CALL_BASE + 443,
    CALL_OPEN_TREE_ATTR = CALL_BASE + 467,
    CALL_LAST_JUDGED = CALL_BASE + 469, /* file_setattr, of Linux 6.17 */
    CALL_LAST_COMMON = CALL_BASE + 511, /* x32's own calls follow */
    X32_BIT = 0x40000000,
    PROTOCOL_SMC = 256,
};

static void must(int result, const char *step)
{
    if (result >= 0)
        return;
    fprintf(stderr, "seccomp filter: %s: %s\n", step, strerror(-result));
    exit(EXIT_FAILURE);
}

static void add_other_architectures(scmp_filter_ctx filter)
{
    static const uint32_t also_runs[][2] = {{SCMP_ARCH_X86_64, SCMP_ARCH_X86},
                                            {SCMP_ARCH_X86_64, SCMP_ARCH_X32},
                                            {SCMP_ARCH_AARCH64, SCMP_ARCH_ARM},
                                            {SCMP_ARCH_S390X, SCMP_ARCH_S390}};
    for (size_t i = 0; i < COUNT_OF(also_runs); i++)
        if (also_runs[i][0] == seccomp_arch_native())
            must(seccomp_arch_add(filter, also_runs[i][1]), "another architecture");
}

/* At each start the kernel runs the filter once for every call, which takes 0.4 ms less in a tree
 * than in a list. Older versions of libseccomp, whose trees were not checked, keep the list. */
static void sort_into_tree(UNUSED scmp_filter_ctx filter)
{
#if SCMP_VER_MAJOR * 10000 + SCMP_VER_MINOR * 100 + SCMP_VER_MICRO >= 20504
    must(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2), "a binary tree");
#endif
}

static void fail_calls(scmp_filter_ctx filter, const char *const *names, size_t count, int code)
{
    for (size_t i = 0; i < count; i++)
        must(seccomp_rule_add(filter, SCMP_ACT_ERRNO(code), seccomp_syscall_resolve_name(names[i]),
                              0),
             names[i]);
}

static void fail_call_if(scmp_filter_ctx filter, const char *name, struct scmp_arg_cmp test,
                         int code)
{
    must(
        seccomp_rule_add(filter, SCMP_ACT_ERRNO(code), seccomp_syscall_resolve_name(name), 1, test),
        name);
}

/* From a terminal or a socket, these calls wait with the pipe's lock held. Whoever else touches the
 * pipe then hangs beyond the reach of SIGKILL, and that is the launcher or init. Only a file that
 * can seek takes an offset, and EINVAL makes programs fall back to read() and write(). */
static void fail_splicing_of_streams(scmp_filter_ctx filter)
{
    fail_call_if(filter, "sendfile", SCMP_A2(SCMP_CMP_EQ, 0), EINVAL);
    fail_call_if(filter, "sendfile64", SCMP_A2(SCMP_CMP_EQ, 0), EINVAL);
    must(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(splice), 2,
                          SCMP_A1(SCMP_CMP_EQ, 0), SCMP_A3(SCMP_CMP_EQ, 0)),
         "splice");
}

/* Some families reach the host from any namespace, such as vsock, and asking for a rare one makes
 * the kernel load its module. SMC can also be had as a protocol of IP. */
static void fail_rare_sockets(scmp_filter_ctx filter, const char *name)
{
    for (int family = AF_INET + 1; family < AF_NETLINK; family++)
        if (family != AF_INET6)
            fail_call_if(filter, name, SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)family), EAFNOSUPPORT);
    fail_call_if(filter, name, SCMP_A0(SCMP_CMP_GT, AF_NETLINK), EAFNOSUPPORT);
    fail_call_if(filter, name, LOW_BITS_ARE(2, PROTOCOL_SMC), EPROTONOSUPPORT);
}

/* These come ahead of libseccomp's program, which takes only calls that it knows. Calls newer than
 * this filter seem absent, since nobody has judged them. */
static void write_rules_for_new_calls(void)
{
    static const struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, ~(uint32_t)X32_BIT),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CALL_QUOTACTL_FD, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CALL_OPEN_TREE_ATTR, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, CALL_LAST_JUDGED, 0, 2),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, CALL_LAST_COMMON, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
    };
    must(write(STDOUT_FILENO, rules, sizeof rules) == sizeof rules ? 0 : -EIO, "export");
}

int main(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    must(filter ? 0 : -ENOMEM, "start");
    sort_into_tree(filter);
    add_other_architectures(filter);
    fail_calls(filter, denied, COUNT_OF(denied), EPERM);
    fail_calls(filter, absent, COUNT_OF(absent), ENOSYS);
    /* Every other kind of namespace needs a capability, which only this kind would give. */
    fail_call_if(filter, "unshare", HAS_FLAG(0, CLONE_NEWUSER), EPERM);
    fail_call_if(filter, "clone", HAS_FLAG(CLONE_FLAGS_AT, CLONE_NEWUSER), EPERM);
    fail_call_if(filter, "ioctl", LOW_BITS_ARE(1, TIOCSTI), EPERM);
    fail_call_if(filter, "ioctl", LOW_BITS_ARE(1, TIOCLINUX), EPERM);
    /* With init's own id, a command could starve it through its limits. */
    fail_call_if(filter, "prlimit64", LOW_BITS_ARE(0, 1), EPERM);
    fail_rare_sockets(filter, "socket");
    fail_rare_sockets(filter, "socketpair");
    fail_splicing_of_streams(filter);
    write_rules_for_new_calls();
    must(seccomp_export_bpf(filter, STDOUT_FILENO), "export");
    seccomp_release(filter);
    return EXIT_SUCCESS;
}
