/* Places outside the workspace where even a new file does harm, since the host runs or obeys it. */
#include "base/path.h"
#include "policy/checker/location.h"

#include <string.h>

/* As value_listed() reads them. */
static const char in_root[] =
    "lib/* lib32/* lib64/* usr/lib/* usr/lib32/* usr/lib64/* usr/libexec/* boot/* var/spool/cron* "
    "var/spool/at* usr/share/bash-completion/* usr/share/zsh/* usr/share/fish/* "
    "usr/share/dbus-1/* usr/share/polkit-1/* usr/share/git-core/*";
static const char in_etc[] =
    "cron* anacrontab periodic/* profile* bash* zsh* zprofile zlogin fish/* csh* environment* "
    "skel/* sudo* doas* init* rc* local.d/* sv/* service/* supervisor* xinetd* ld.so.* pam.* "
    "security/* ssh/* udev/* modprobe.d/* modules* sysctl* tmpfiles.d/* sysusers.d/* binfmt.d/* "
    "kernel/* grub.d/* default/* apt/apt.conf* dpkg/dpkg.cfg* logrotate* update-motd.d/* "
    "NetworkManager/dispatcher.d/* network/if-* dhcp/dhclient* polkit-1/* dbus-1/* X11/* "
    "gitconfig vim/* nologin passwd shadow group fstab hosts hosts.equiv";
static const char in_home[] =
    ".bash* .zsh* .zprofile .zlogin .zlogout .oh-my-zsh/* .profile* .login .logout .xprofile "
    ".xsession .pam_environment .forward .rhosts .gitconfig .tmux.conf .gdbinit .emacs* .vim/* "
    ".cargo/config* .cargo/env .gradle/init* .ipython/* .config/fish/* .config/zsh/* .config/git/* "
    ".config/nvim/* .config/tmux/* .config/direnv/* .config/environment.d/* .config/powershell/* "
    ".config/plasma-workspace/* .local/share/applications/* .local/share/dbus-1/* "
    ".local/share/bash-completion/*";
/* Wherever they are. */
static const char folders[] = "bin sbin systemd autostart LaunchAgents LaunchDaemons .ssh .git .hg "
                              ".githooks .husky .vscode .qoder .claude .codex .gemini .cursor";
static const char files[] = ".envrc .mcp.json sitecustomize.py usercustomize.py";

static bool is_on_path(struct judge *judge, const char *folder)
{
    const struct strings *environment = judge->context->environment;
    const char *path = environment ? strings_lookup(environment, "PATH") : NULL;
    if (!path || !judge_spend(judge, strlen(path)))
        return false;
    struct strings entries = text_split(judge->arena, path, ":");
    EACH (entry, &entries)
        if (**entry == '/' && text_equal(path_clean(judge->arena, *entry), folder))
            return true;
    return false;
}

static bool is_anyones_home(struct judge *judge, const char *folder)
{
    const char *user = text_after(folder, "/home/");
    return location_is_home(judge, folder) || text_equal(folder, "/root") ||
           (user && !strchr(user, '/'));
}

static bool is_start_up_file(const char *name)
{
    return value_listed(name, in_home) ||
           (*name == '.' && !strchr(name, '/') && text_ends_with(name, "rc"));
}

bool autorun_covers(struct judge *judge, const char *path)
{
    const char *etc = strstr(path, "/etc/");
    if (value_listed(path + 1, in_root) || (etc && value_listed(etc + strlen("/etc/"), in_etc)) ||
        value_listed(path_name(path), files) ||
        (text_ends_with(path, ".pth") && strstr(path, "-packages/")))
        return true;
    char *folder = arena_copy(judge->arena, path);
    for (char *slash; (slash = strrchr(folder, '/')) && slash > folder;) {
        *slash = '\0';
        if (value_listed(path_name(folder), folders) ||
            (is_anyones_home(judge, folder) && is_start_up_file(path + (slash + 1 - folder))))
            return true;
    }
    return is_on_path(judge, path_parent(judge->arena, path));
}
