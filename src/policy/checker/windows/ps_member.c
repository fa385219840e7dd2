/* Properties and methods of .NET objects. A method that no table names is unknown. */
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/scope.h"
#include "policy/checker/stream.h"
#include "policy/checker/windows/ps_value.h"
#include "policy/checker/windows/windows.h"

#include <string.h>
#include <strings.h>

static const char plain_types[] =
    "string string[] char char[] byte byte[] int int[] int16 int32 int64 uint32 uint64 long double "
    "float single decimal bool boolean array object object[] void hashtable ordered "
    "pscustomobject psobject datetime timespan version guid uri regex xml scriptblock switch "
    "io.fileinfo io.directoryinfo ipaddress net.ipaddress collections.arraylist "
    "collections.generic.list* collections.hashtable text.stringbuilder text.utf8encoding "
    "net.webclient net.http.httpclient security.principal.windows*";

static const char reading_methods[] =
    "tostring toupper* tolower* trim* split substring contains* startswith endswith indexof* "
    "lastindexof* padleft padright equals compareto gettype getenumerator tochararray toarray "
    "toshort* tolong* touniversaltime tolocaltime adddays addhours addminutes addseconds "
    "addmonths addyears subtract ismatch match matches getbytes isinrole "
    "selectnodes selectsinglenode getvalue getvaluenames getsubkeynames "
    "getawaiter getresult "
    "[math]::* [string]::* [char]::* [int]::* [double]::* [convert]::* [datetime]::* "
    "[timespan]::* [guid]::* [regex]::* [version]::* [uri]::* [enum]::* [bitconverter]::* "
    "[io.path]::getfile* [io.path]::getextension "
    "[io.path]::changeextension [io.path]::has* [io.path]::is* [io.path]::getrelativepath "
    "[io.file]::exists [io.file]::get* [io.directory]::exists [io.directory]::get* "
    "[io.driveinfo]::getdrives [environment]::get* "
    "[console]::write* [text.encoding]::get* [security.principal.windowsidentity]::getcurrent";

struct method_call {
    struct judge *judge;
    const char *owner;
    const char *name;
    const char *first; /* "" if it is missing, as is the next */
    const char *second;
    const struct strings *arguments;
};

bool ps_member_is_plain_type(const char *type)
{
    return value_listed(type, plain_types);
}

static const char *item_property(struct judge *judge, const char *item, const char *name)
{
    if (value_listed(name, "fullname guid path pspath providerpath source definition"))
        return item;
    if (value_listed(name, "name pschildname"))
        return windows_leaf(item);
    if (value_listed(name, "parent directory directoryname psparentpath"))
        return arena_format(judge->arena, "%s/..", item);
    return value_listed(name, "length count id") ? MARK_NUMBER : value_blurred(item);
}

const char *ps_member_property(struct judge *judge, const char *owner, const char *name)
{
    if (text_equal(name, "[environment]::currentdirectory"))
        return scope_folder(judge);
    struct strings items = ps_value_items(judge->arena, owner);
    EACH (item, &items)
        *item = item_property(judge, *item, name);
    return strings_join(judge->arena, &items, PS_SIGN_ITEM);
}

static const char *affect(const struct method_call *call, const char *paths, enum action action)
{
    struct strings items = ps_value_items(call->judge->arena, *paths ? paths : MARK_UNKNOWN);
    EACH (item, &items)
        target_judge(call->judge, windows_pattern(call->judge, *item), action);
    return "";
}

static const char *delete_owner(const struct method_call *call)
{
    return affect(call, call->owner, *call->first ? ACTION_DELETE_TREE : ACTION_DELETE);
}

static const char *delete_first(const struct method_call *call)
{
    return affect(call, call->first,
                  strstr(call->name, "file]") ? ACTION_DELETE : ACTION_DELETE_TREE);
}

static const char *write_first(const struct method_call *call)
{
    affect(call, call->first, ACTION_OVERWRITE);
    stream_store(call->judge, call->first, call->second);
    return MARK_UNKNOWN;
}

static const char *transfer(const struct method_call *call)
{
    bool is_static = *call->name == '[';
    windows_transfer(call->judge, is_static ? call->first : call->owner,
                     is_static ? call->second : call->first, strstr(call->name, "move"));
    return MARK_UNKNOWN;
}

static const char *read_file(const struct method_call *call)
{
    const char *content = stream_content(call->judge, call->first);
    return content ? content : MARK_UNKNOWN;
}

static const char *download(const struct method_call *call)
{
    report_unknown(call->judge, "network", "uses the network");
    if (text_starts_with(call->name, "downloadfile")) {
        affect(call, call->second, ACTION_OVERWRITE);
        stream_store(call->judge, call->second, MARK_DOWNLOAD);
    }
    return MARK_DOWNLOAD;
}

static const char *make_block(const struct method_call *call)
{
    return arena_format(call->judge->arena, PS_SIGN_BLOCK "%s", call->first);
}

static const char *invoke_owner(const struct method_call *call)
{
    ps_value_run(call->judge, call->owner, NULL, *call->arguments);
    return MARK_UNKNOWN;
}

static const char *invoke_first(const struct method_call *call)
{
    report_unknown(call->judge, "method", "runs code");
    eval_text(call->judge, call->first);
    return MARK_UNKNOWN;
}

static const char *start_program(const struct method_call *call)
{
    report_unknown(call->judge, "starts-program", "opens a program or a file");
    if (*call->name == '[')
        windows_start(call->judge, call->first, call->second);
    else
        eval_shell(call->judge, SHELL_CMD, call->first, NULL);
    return MARK_UNKNOWN;
}

/* Its blocks have run already; a text in their place names a member. */
static const char *for_each(const struct method_call *call)
{
    if (text_equal(call->name, "foreach") && !text_equal(call->first, MARK_UNKNOWN))
        report_unknown(call->judge, "method", "calls a member by its name");
    return value_blurred(call->owner);
}

static const char *combine(const struct method_call *call)
{
    const char *path = "";
    EACH (piece, call->arguments)
        if (judge_spend(call->judge, strlen(path)))
            path = !*path || strchr("/\\", **piece) || (*piece)[1] == ':'
                       ? *piece
                       : arena_format(call->judge->arena, "%s\\%s", path, *piece);
    return path;
}

static const char *list_folder(const struct method_call *call)
{
    bool is_static = *call->name == '[';
    const char *pattern = is_static ? call->second : call->first;
    return windows_listing(call->judge, is_static ? call->first : call->owner,
                           *pattern ? pattern : "*", call->arguments->count > 1U + is_static);
}

static const char *make_name(UNUSED const struct method_call *call)
{
    return MARK_FRESH;
}

static const char *keep_first(const struct method_call *call)
{
    return call->first;
}

static const char *decode(const struct method_call *call)
{
    return windows_decode(call->judge->arena, call->first);
}

static const char *read_variable(const struct method_call *call)
{
    const char *name = text_equal(call->name, "[io.path]::gettemppath") ? "TEMP" : call->first;
    const char *value = value_is_exact(name) ? windows_variable(call->judge, name) : MARK_UNKNOWN;
    return value ? value : "";
}

static const char *special_folder(const struct method_call *call)
{
    const char *name = value_is_exact(call->first) ? call->first : "UserProfile";
    return arena_format(call->judge->arena, "%s\\%s", windows_home(call->judge),
                        strcasecmp(name, "UserProfile") == 0 ? "" : name);
}

static const struct {
    const char *names;
    const char *(*call)(const struct method_call *call);
} methods[] = {
    {"delete", delete_owner},
    {"[io.file]::delete [io.directory]::delete [file]::delete [directory]::delete deletefolder "
     "deletefile "
     "[microsoft.visualbasic.fileio.filesystem]::delete*",
     delete_first},
    {"[io.file]::writeall* [io.file]::create [io.file]::createtext [io.streamwriter]::new",
     write_first},
    {"moveto copyto [io.file]::move [io.directory]::move [io.file]::copy", transfer},
    {"[io.file]::readall* [io.file]::readlines", read_file},
    {"download* openread getstringasync getbytearrayasync getasync", download},
    {"[scriptblock]::create newscriptblock", make_block},
    {"invoke invokereturnasis", invoke_owner},
    {"invokescript expandstring addscript", invoke_first},
    {"[diagnostics.process]::start run exec", start_program},
    {"foreach where", for_each},
    {"getfiles getdirectories [io.directory]::getfiles [io.directory]::getdirectories "
     "[io.directory]::enumerate*",
     list_folder},
    {"[guid]::newguid [io.path]::getrandomfilename", make_name},
    {"[io.path]::combine [io.path]::join", combine},
    {"getstring [io.path]::getfullpath [io.fileinfo]::new [io.directoryinfo]::new", keep_first},
    {"[convert]::frombase64string", decode},
    {"[environment]::getenvironmentvariable [io.path]::gettemppath", read_variable},
    {"[environment]::getfolderpath", special_folder},
};

static bool only_reads(const struct method_call *call, bool is_text)
{
    const char *name = call->name;
    if (*name == '[' && text_ends_with(name, "]::new"))
        return ps_member_is_plain_type(
            arena_copy_bytes(call->judge->arena, name + 1, strlen(name) - strlen("[]::new")));
    /* A file has a Replace() too, which overwrites another. */
    return value_listed(name, reading_methods) || (is_text && text_equal(name, "replace"));
}

static const char *dispatch(const struct method_call *call, bool is_text)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (value_listed(call->name, methods[i].names))
            return methods[i].call(call);
    if (!only_reads(call, is_text) || !value_is_exact(call->name))
        report_unknown(call->judge, "method", "has effects that are not known");
    if (is_text && text_equal(call->name, "replace"))
        return ps_value_replace(call->judge, call->owner, call->first, call->second);
    bool keeps = value_listed(call->name, "tostring trim trimend") &&
                 !call->first[strspn(call->first, "/\\")];
    return keeps ? call->owner : value_blurred(*call->name == '[' ? call->first : call->owner);
}

const char *ps_member_call(struct judge *judge, const char *owner, bool is_text, const char *name,
                           const struct strings *arguments)
{
    EACH (argument, arguments)
        *argument = ps_value_text(judge->arena, ps_value_run_blocks(judge, *argument, owner));
    struct method_call call = {
        .judge = judge,
        .owner = *owner == *PS_SIGN_HASH ? value_blurred(owner) : owner,
        .name = name,
        .first = arguments->count > 0 ? arguments->items[0] : "",
        .second = arguments->count > 1 ? arguments->items[1] : "",
        .arguments = arguments,
    };
    const char *program = judge->program;
    judge->program = arena_format(judge->arena, "%s%s()", *name == '[' ? "" : ".", name);
    judge->group = NULL;
    const char *result = dispatch(&call, is_text);
    judge->program = program;
    return result;
}
