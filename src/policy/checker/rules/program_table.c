/* The programs that the checker knows. The first row that names one applies. */
#include "policy/checker/report.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/windows/windows.h"

static const struct rule rules[] = {
    /* Readers whose output is followed. */
    {"echo print", printers_echo, .traits = 0},
    {"printf", printers_printf, .traits = 0},
    {"cat", printers_cat, .traits = 0},
    {"ls", printers_ls, .valued = "-I -w -T --ignore --hide"},
    {"grep egrep fgrep zgrep", printers_grep,
     .valued = "-e -f -m -A -B -C -d -D --regexp --file --include --exclude --exclude-dir"},
    {"rg", printers_grep,
     .valued = "-e -f -g -t -T -m -A -B -C -M -j -r -E -d --regexp --file --glob --iglob --type "
               "--type-not --replace --max-count --max-depth --sort --context",
     .unsafe = "--pre --hostname-bin -z --search-zip"},
    {"head tail tac", printers_lines, .valued = "-n -c -s --lines --bytes"},
    {"sort", printers_lines,
     .valued = "-k -t -S -T --key --field-separator --buffer-size --temporary-directory",
     .unsafe = "--compress-program", .writes = "-o --output"},
    {"shuf", printers_lines, .valued = "-n -i", .writes = "-o --output"},
    {"wc nproc seq id pgrep pidof", printers_number, .traits = 0},
    {"dirname basename realpath readlink", printers_path, .valued = "--relative-to --suffix"},
    {"which", printers_which, .traits = 0},
    {"base64", printers_base64, .valued = "-w --wrap", .writes = "-o --output"},
    {"mktemp", printers_mktemp, .valued = "-p --suffix", .traits = RULE_CHANGES},

    /* Readers with a language or subcommands. */
    {"git", git_judge, .valued = "-C -c --git-dir --work-tree --namespace --config-env",
     .traits = RULE_LEADING},
    {"find gfind", find_judge, .traits = 0},
    {"fd fdfind", find_fd,
     .valued = "-e -t -d -E -S -c -j --extension --type --max-depth --exclude --size "
               "--changed-within --changed-before --search-path --base-directory"},
    {"sed gsed", sed_judge, .valued = "-e -f -l -i= --expression --file --line-length",
     .unsafe = "-f --file -I"},
    {"awk gawk mawk nawk", awk_judge,
     .valued = "-F -v -f -e -i -l -E -W --field-separator --assign --file --source --include",
     .traits = RULE_LEADING},

    /* Readers under any option. */
    {"nl stat du df pwd whoami groups uname arch uptime users who w logname tty printenv locale "
     "getconf free cut paste join comm tr fold fmt expand unexpand column colrm rev pr od hexdump "
     "hd strings cmp diff diff3 zcat bzcat xzcat zdiff zcmp md5sum md5 sha1sum sha224sum sha256sum "
     "sha384sum sha512sum shasum b2sum cksum sum base32 basenc expr factor numfmt tsort yes sleep "
     "cal ncal ps top pstree lsblk lscpu lsmem lsusb lspci lsmod findmnt vmstat iostat type whence "
     "where whereis whatis apropos help dirs times readelf size c++filt addr2line jq bc look "
     "namei lsattr getfacl getcap sw_vers lsb_release netstat last test [ true false tput clear "
     "ulimit umask pathchk zipinfo eza exa lsd tokei dir vdir getent mountpoint bzgrep xzgrep "
     "colordiff envsubst ptx pinky hostid",
     readers_plain, .traits = 0},

    /* Readers under most options. */
    {"uniq", readers_second_is_output,
     .valued = "-f -s -w --skip-fields --skip-chars --check-chars"},
    {"xxd", readers_second_is_output, .valued = "-c -g -l -o -s -n -cols -len -seek"},
    {"tree", readers_plain, .unsafe = "-R", .writes = "-o"},
    {"file", readers_plain, .valued = "-m -f -e -F", .unsafe = "-C --compile"},
    {"iconv", readers_plain, .valued = "-f -t", .writes = "-o --output"},
    {"sdiff", readers_plain, .unsafe = "--diff-program", .writes = "-o --output"},
    {"nm objdump", readers_plain, .unsafe = "--plugin"},
    {"yq", readers_plain, .unsafe = "-i --inplace --in-place -s --split-exp --split-exp-file"},
    {"xmllint", readers_plain, .unsafe = "--shell -s", .writes = "-o --output"},
    {"ag ack", readers_plain, .unsafe = "--pager --output --ackrc"},
    {"bat batcat", readers_pager, .unsafe = "--pager --generate-config-file --build --clear"},
    {"less more", readers_pager, .unsafe = "-o -O -k --log-file --LOG-FILE --lesskey*"},
    {"man", readers_plain,
     .unsafe = "-P -H -X -C -c -u --pager --html --config-file --catman --update"},

    {"lsof", readers_plain, .unsafe = "-D"},
    {"ss", readers_plain, .unsafe = "-K -D --kill --diag"},
    {"jobs", readers_plain, .unsafe = "-x"},
    {"hash wait", readers_plain, .unsafe = "-p"},
    {"history", readers_plain, .unsafe = "-a -c -d -n -r -s -w"},
    {"dmesg", readers_plain,
     .unsafe = "-c -C -D -E -n --clear --read-clear --console-off --console-on --console-level"},
    {"journalctl", readers_plain,
     .unsafe = "--vacuum* --rotate --flush --sync --relinquish-var --smart-relinquish-var "
               "--setup-keys --update-catalog --cursor-file"},

    {"hostname ifconfig", readers_no_operands, .unsafe = "-F -b --file --boot"},
    {"mount", readers_no_operands, .valued = "-t",
     .unsafe = "-a -L -U -o --all --source --target --label --uuid"},
    {"date", readers_date, .valued = "-d -f -r -I= --date --file --reference",
     .unsafe = "-s --set"},
    {"sysctl", readers_sysctl, .unsafe = "-w -p -f --write --load --system"},
    {"ip", readers_ip, .traits = 0},
    {"openssl", readers_openssl, .traits = RULE_CHANGES},

    /* Files. */
    {"rm unlink rimraf del-cli srm trash trash-put", files_remove, .traits = RULE_CHANGES},
    {"shred", files_overwrite, .valued = "-n -s --iterations --size --random-source",
     .traits = RULE_CHANGES},
    {"truncate", files_overwrite, .valued = "-s -r --size --reference", .traits = RULE_CHANGES},
    {"sponge wipe", files_overwrite, .traits = RULE_CHANGES},
    {"mkdir rmdir mkfifo", files_create, .valued = "-m --mode"},
    {"touch", files_create, .valued = "-d -r -t --date --reference"},
    {"tee", files_tee, .traits = 0},
    {"cp mv ln", files_copy, .valued = "-t -S --target-directory --suffix", .traits = RULE_CHANGES},
    {"install", files_copy, .valued = "-t -S -m -o -g --target-directory --mode --owner --group",
     .traits = RULE_CHANGES},
    {"dd", files_dd, .traits = 0},
    {"chmod chown chgrp", files_permissions, .traits = RULE_CHANGES},
    {"clang-format gofmt goimports shfmt prettier yapf autopep8", files_edit,
     .traits = RULE_CHANGES},
    {"mkfs mkfs.* mke2fs mkswap mkdosfs mkntfs newfs* blkdiscard wipefs fdisk sfdisk cfdisk gdisk "
     "sgdisk parted badblocks pvcreate pvremove",
     files_disk, .valued = "-L -U", .traits = RULE_CHANGES},
    {"tar gtar bsdtar", archives_tar,
     .valued = "-f -C -T -X -I -F -b -g -H -K -L -N -V --file --directory --files-from --exclude "
               "--to-command --use-compress-program --checkpoint-action --transform"},
    {"zip", archives_zip, .valued = "-x -i -P", .traits = RULE_CHANGES},
    {"unzip", archives_unzip, .valued = "-d -P"},
    {"gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd zstdcat pigz", archives_compress,
     .valued = "-S -T --suffix", .unsafe = "--rm --train* --output-dir*", .writes = "-o"},

    /* The network. */
    {"curl", transfers_curl,
     .valued = "-A -b -C -d -e -E -F -H -K -m -r -T -u -U -w -x -X -y -Y -z --header --data "
               "--data-raw --data-binary --request --user --proto --retry --max-time --url "
               "--output-dir --connect-timeout --user-agent",
     .writes = "-o -D -c --output --dump-header --cookie-jar", .traits = RULE_CHANGES},
    {"wget", transfers_wget, .valued = "-P -t -T -U -e -i -a --directory-prefix --header",
     .writes = "-O -o --output-document --output-file", .traits = RULE_CHANGES},
    {"fetch http https xh aria2c lynx w3m nc ncat netcat socat telnet", transfers_fetch,
     .traits = RULE_CHANGES},
    {"rsync", transfers_rsync,
     .valued = "-e -f -T -B --rsh --filter --exclude --include --exclude-from --include-from "
               "--files-from --backup-dir --link-dest --chmod --chown",
     .traits = RULE_CHANGES},
    {"scp", transfers_rsync, .valued = "-c -F -i -J -l -o -P -S", .traits = RULE_CHANGES},
    {"ssh", transfers_ssh,
     .valued = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w",
     .traits = RULE_CHANGES | RULE_LEADING},

    /* Wrappers. */
    {"env", wrappers_env, .valued = "-u -C -S -a -P --unset --chdir --split-string --argv0",
     .unsafe = "-a --argv0 -P", .traits = RULE_LEADING},
    {"xargs", wrappers_xargs,
     .valued = "-a -d -E -I -J -L -n -P -s -e= -i= -l= --arg-file --delimiter --max-args "
               "--max-procs --max-chars --process-slot-var",
     .unsafe = "--process-slot-var", .traits = RULE_LEADING},
    {"parallel", wrappers_parallel, .valued = "-j -n -N -a -I -S -P --jobs --joblog --colsep",
     .traits = RULE_CHANGES | RULE_LEADING},
    {"timeout gtimeout", wrappers_plain, .valued = "-s -k --signal --kill-after",
     .traits = RULE_LEADING | RULE_SKIPS_ONE},
    {"nice", wrappers_plain, .valued = "-n --adjustment", .traits = RULE_LEADING},
    {"ionice", wrappers_plain, .valued = "-c -n --class --classdata",
     .unsafe = "-p -P -u --pid --pgid --uid", .traits = RULE_LEADING},
    {"stdbuf", wrappers_plain, .valued = "-i -o -e --input --output --error",
     .traits = RULE_LEADING},
    {"time", wrappers_plain, .valued = "-f --format", .writes = "-o --output",
     .traits = RULE_LEADING},
    {"busybox toybox setsid command unbuffer chronic", wrappers_plain, .unsafe = "--install",
     .traits = RULE_LEADING},
    {"taskset chrt", wrappers_plain, .unsafe = "-p --pid", .traits = RULE_LEADING | RULE_SKIPS_ONE},
    {"sudo gsudo doas pkexec run0", wrappers_env,
     .valued = "-u -g -C -D -p -r -R -t -T -U --user --group --chdir --prompt --host --role --type",
     .traits = RULE_CHANGES | RULE_LEADING},
    {"cross-env", wrappers_env, .traits = RULE_CHANGES | RULE_LEADING},
    {"nohup fakeroot caffeinate valgrind eatmydata torsocks proxychains proxychains4 xvfb-run "
     "unshare setpriv prlimit numactl firejail dbus-run-session shx screen",
     wrappers_plain, .traits = RULE_CHANGES | RULE_LEADING},
    {"strace ltrace", wrappers_plain, .valued = "-e -p -s -u -E -P -a -I", .writes = "-o",
     .traits = RULE_CHANGES | RULE_LEADING},
    {"nsenter systemd-run npx bunx pnpx uvx sshpass", wrappers_plain,
     .valued = "-t -p -u -d --target --unit --property --package --from --distribution --user",
     .traits = RULE_CHANGES | RULE_LEADING},
    {"chroot gosu su-exec setarch faketime", wrappers_plain,
     .traits = RULE_CHANGES | RULE_LEADING | RULE_SKIPS_ONE},
    {"uv poetry pipenv pdm hatch conda bundle npm pnpm yarn pip pip3 go cargo", wrappers_runner,
     .traits = 0},

    /* Shells and interpreters. */
    {"sh bash dash ash ksh mksh zsh rbash fish csh tcsh", shells_posix, .traits = 0},
    {"su runuser script sg nix-shell", shells_option,
     .valued = "-c -s -g -G -u --command --run --shell --user", .traits = RULE_CHANGES},
    {"flock", shells_option, .valued = "-c -w -E --command --timeout",
     .traits = RULE_CHANGES | RULE_LEADING | RULE_SKIPS_ONE},
    {"watch", shells_joined, .valued = "-n -q -d= --interval", .traits = RULE_LEADING},
    {"at batch", shells_input, .traits = RULE_CHANGES},
    {"cmd", nested_cmd, .traits = 0},
    {"powershell pwsh pwsh-preview", nested_powershell, .traits = 0},
    {"wsl", nested_wsl, .traits = 0},
    {"python python2* python3* py pypy*", interpreters_judge, .valued = "-c -m -W -X",
     .traits = RULE_LEADING},
    {"node nodejs bun deno tsx ts-node", interpreters_judge,
     .valued = "-e -r --eval --require --import --input-type", .traits = RULE_LEADING},
    {"perl", interpreters_judge,
     .valued = "-e -E -I -i= -M= -m= -F= -x= -C= -d=", .traits = RULE_LEADING},
    {"ruby", interpreters_judge, .valued = "-e -r -I -C -E -i= -F= -x=", .traits = RULE_LEADING},
    {"php", interpreters_judge, .valued = "-r -d -c -S", .traits = RULE_LEADING},
    {"lua luajit Rscript julia", interpreters_judge, .valued = "-e -l", .traits = RULE_LEADING},

    {"psql mysql mariadb mongo mongosh redis-cli clickhouse-client", services_database,
     .traits = RULE_CHANGES},
};

/* Programs that only print their version when asked for it. */
static const char versioned[] =
    "gcc g++ cc c++ clang clang++ ld make cmake ninja python python2* python3* node npm ruby perl "
    "php rustc cargo java javac git bash zsh curl wget docker podman pip pip3 tar clang-format gdb "
    "dotnet deno bun rsync";

static bool asks_for_version(const struct call *call)
{
    const char *option = call->count == 2 ? call->words[1] : "";
    return *option == '-' &&
           ((text_equal(option, "--version") && value_listed(call->name, versioned)) ||
            (text_equal(option, "-v") &&
             value_listed(call->name, "node npm ruby perl php gcc clang")) ||
            (text_equal(option, "-V") && value_listed(call->name, "python python3* rustc cargo")) ||
            (text_equal(option, "-version") && value_listed(call->name, "java javac")));
}

void rules_judge(struct judge *judge, struct call *call)
{
    if (asks_for_version(call))
        return;
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (!value_listed(call->name, rule->names))
            continue;
        size_t findings = judge->verdict->findings.count;
        call->rule = rule;
        rule->judge(judge, call);
        if ((rule->traits & RULE_CHANGES) && judge->verdict->findings.count == findings)
            report_unknown(judge, "not-read-only", "is not read-only");
        return;
    }
    services_judge(judge, call);
}
