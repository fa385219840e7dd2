/* The Bash and Zsh parsers, the evaluator and the rules. Nothing here is ever run. */
#include "fuzz.h"

#include "policy/checker/judge.h"
#include "policy/checker/value.h"

#include <stdlib.h>

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("a=1 b+=(x [2]=y) c[a+1]=z; ls -l \"$a\" ${b[@]:1} 2>&1 >/dev/null | wc -l &"),
    FUZZ_SEED("if [ -n \"$A\" ]; then cd ..; elif x; then d=/; else exit; fi; rm -rf \"$d\"/*"),
    FUZZ_SEED("for i in {1..3} {a,b}c ~/*; do case $i in a|b) break;; *) x=$i;& esac; done"),
    FUZZ_SEED("while read -r l; do eval \"$l\"; done <<-EOF\n\t$(a) `b \\`c\\``\nEOF\n"),
    FUZZ_SEED("f() { local a=${1:-x}; shift; return; }; trap 'f $a' EXIT; f \"$@\" || ! f"),
    FUZZ_SEED(
        "echo $((a[1] += 2 ** b ? c++ : 16#f)) $[1] ${A//[a-z]/b} ${#A} ${!A} $'\\x41\\u20ac'"),
    FUZZ_SEED("[[ a =~ (b|c) && $A -eq 1 ]]; for ((i=0; i<2; i++)); do ls @(a|b) <(c) >(d); done"),
    FUZZ_SEED("find . ! \\( -name '*.o' -o -size 1 \\) -exec sh -c 'rm \"$1\"' _ {} + -o -delete"),
    FUZZ_SEED("printf '%s\\0' a | xargs -0 -I{} env -C / -i A=b sudo -u x timeout 1 mv -t {} b"),
    FUZZ_SEED(
        "sed -ne '1,/[/]/{s|a|b|w f\n};e x' -i f; awk '/a/{print $1/2 > \"f\"; system(\"b\")}'"),
    FUZZ_SEED("git -C a -c alias.x=!b checkout HEAD -- .; git stash show; git submodule foreach a"),
    FUZZ_SEED("curl -o f -O u/g | base64 -d | tee h | bash -s; ./f; ssh h rm /; tar xfI a b"),
    FUZZ_SEED(
        "python3 -c 'p=os.environ[\"A\"]; Path(p).unlink(); run([\"rm\", p]); open(p,\"w\")'"),
    FUZZ_SEED("for f (**/*(.)) print -r ${(U)f:h} $=f =(a); () { a } always { b }; repeat 2 c &!"),
    FUZZ_SEED("pushd a; export A=(b) B; unset A; set -u -- c; popd; rsync --delete a/ b; fd -x rm"),
    {0},
};

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void check_verdict(const struct verdict *verdict)
{
    enum command_class worst = CLASS_SAFE;
    EACH (finding, &verdict->findings) {
        require(finding->rule && *finding->message && value_is_exact(finding->message));
        require(finding == verdict->findings.items || finding->class <= finding[-1].class);
        EACH (target, &finding->targets)
            require(value_is_exact(*target));
        worst = LARGER(worst, finding->class);
    }
    require(verdict->class == worst);
    require(verdict->class != CLASS_SAFE ||
            (verdict->parsed && !verdict->destroys_workspace_files));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings environment = {0};
    strings_add(&arena, &environment, "A=one two");
    const struct judge_context context = {.workspace = "/nonexistent/project",
                                          .folder = "/nonexistent/project",
                                          .home = "/nonexistent/home",
                                          .environment = &environment};
    struct verdict verdict;
    judge_script(&arena, &context, length % 3 ? SHELL_BASH : SHELL_ZSH, (const char *)bytes, length,
                 &verdict);
    check_verdict(&verdict);
    struct strings words = text_split(&arena, arena_copy_bytes(&arena, bytes, length), " ");
    judge_words(&arena, &context, &words, &verdict);
    check_verdict(&verdict);
    return 0;
}
