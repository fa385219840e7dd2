# make [SANITIZE=1] [WERROR=1]; make install|uninstall [PREFIX=...] [DESTDIR=...]
VERSION := 0.2.0
PREFIX ?= /usr/local
BUILD ?= $(if $(SANITIZE),build/sanitize,build)

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wundef \
	$(if $(WERROR),-Werror)
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -DQODERSBX_VERSION='"$(VERSION)"' -DBUILD_FOLDER='"$(BUILD)"' \
	-Isrc -I.
HARDENING := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong \
	-fstack-clash-protection -fPIE
SANITIZERS := $(if $(SANITIZE),-O1 -U_FORTIFY_SOURCE -fsanitize=address -fsanitize=undefined \
	-fno-sanitize-recover=all -fno-omit-frame-pointer)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) -ffunction-sections -fdata-sections \
	$(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(CFLAGS) -Wl,-z,relro,-z,now,--gc-sections,--as-needed $(LDFLAGS)
# Static, since each shared library adds 0.1 ms to every command, and some systems lack yajl's.
LIBS := -l:libyajl_s.a -l:libmd.a -l:libcap.a -pthread

find = $(sort $(shell find $(1) -type f -name '$(2)' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

# A main.c is a program of its own; all else is the library that the programs and tests share.
LIBRARY_SOURCES := $(filter-out %/main.c,$(call find,src runtimes,*.c))
ONLY_INSTALLED := config/apparmor/% config/completions/% config/container/% \
	config/debian/% config/policy.% config/settings.%
DATA := $(filter-out $(ONLY_INSTALLED),$(call find,config images,*))
LIBRARY := $(BUILD)/libqodersbx.a
FUZZERS := $(patsubst tests/fuzz/%_fuzz.c,$(BUILD)/fuzz/%,$(call find,tests/fuzz,*_fuzz.c))

.PHONY: all tests install uninstall clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/qodersbx $(BUILD)/git-remote-qodersbx

tests: all $(BUILD)/unit $(FUZZERS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(SANITIZERS) -MMD -MP -c -o $@ $<

# The folders too, so that a removed file leaves the table.
$(BUILD)/embedded.o: scripts/embed $(DATA) $(sort $(dir $(DATA)))
	@mkdir -p $(@D)
	scripts/embed $(DATA) | $(COMPILE) -x c -c -o $@ -

$(LIBRARY): $(call objects,$(LIBRARY_SOURCES)) $(BUILD)/embedded.o
	@rm -f $@
	@$(AR) qcsT $@ $^

# Init runs in any image, so it is static, and has no sanitizer's runtime.
INIT_SOURCES := $(filter-out %/main.c,$(call find,src/base src/protocol src/guest,*.c))
plain = $(patsubst %.c,$(BUILD)/$(if $(SANITIZE),plain,obj)/%.o,$(1))

$(BUILD)/plain/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/libinit.a: $(call plain,$(INIT_SOURCES))
	@rm -f $@
	@$(AR) qcsT $@ $^

$(BUILD)/init: $(call plain,src/guest/init/main.c) $(BUILD)/libinit.a
	$(LINK) -static-pie -s -o $@ $^ -lcap

$(BUILD)/init.sha256: $(BUILD)/init
	sha256sum <$< >$@

$(BUILD)/write-filter: $(call plain,src/guest/confine/filter/main.c)
	$(LINK) -pie -o $@ $^ -lseccomp

$(BUILD)/filter.bpf: $(BUILD)/write-filter
	$< >$@

$(BUILD)/statx.so: src/guest/statx/main.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -fPIC -fno-stack-protector -shared -nostdlib -s -o $@ $<

# These two compile in what the build has made; see EMBED().
$(BUILD)/obj/src/guest/confine/harden.o $(BUILD)/plain/src/guest/confine/harden.o: $(BUILD)/filter.bpf
$(BUILD)/obj/runtimes/init_file.o: $(BUILD)/init $(BUILD)/init.sha256 $(BUILD)/statx.so

$(BUILD)/qodersbx: $(call objects,src/front/main.c) $(LIBRARY)
	$(LINK) $(SANITIZERS) -pie -o $@ $^ $(LIBS)

$(BUILD)/git-remote-qodersbx: | $(BUILD)/qodersbx
	ln -sf qodersbx $@

$(BUILD)/unit: $(call objects,$(call find,tests/unit,*.c)) $(LIBRARY)
	$(LINK) $(SANITIZERS) -pie -o $@ $^ $(LIBS)

$(BUILD)/fuzz/%: $(call objects,tests/fuzz/%_fuzz.c tests/fuzz/driver.c) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $(SANITIZERS) -pie -o $@ $^ $(LIBS)

SHARE = $(PREFIX)/share
ZSH_FOLDER ?= $(SHARE)/zsh/site-functions
PROFILE = $(SHARE)/qodersbx/apparmor/qodersbx

# Calls $(1) with each file, its place and its mode, so that install and uninstall agree.
define each_installed
$(call $(1),$(BUILD)/qodersbx,$(PREFIX)/bin/qodersbx,755)
$(foreach page,$(wildcard man/*.[1-9]),
$(call $(1),$(page),$(SHARE)/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page)),644))
$(call $(1),config/completions/qodersbx.bash,$(SHARE)/bash-completion/completions/qodersbx,644)
$(call $(1),config/completions/_qodersbx,$(ZSH_FOLDER)/_qodersbx,644)
$(call $(1),config/completions/qodersbx.fish,$(SHARE)/fish/vendor_completions.d/qodersbx.fish,644)
$(call $(1),config/settings.schema.json,$(SHARE)/qodersbx/settings.schema.json,644)
$(call $(1),config/policy.schema.json,$(SHARE)/qodersbx/policy.schema.json,644)
$(call $(1),config/openapi.json,$(SHARE)/qodersbx/openapi.json,644)
$(call $(1),config/settings.example.json,$(SHARE)/qodersbx/settings.example.json,644)
$(call $(1),config/container/seccomp.json,$(SHARE)/qodersbx/seccomp.json,644)
$(call $(1),config/apparmor/qodersbx,$(PROFILE),644)
endef
install_file = install -D -m $(3) $(1) "$(DESTDIR)$(2)"
remove_file = rm -f "$(DESTDIR)$(2)"

install: all
	$(call each_installed,install_file)
	ln -sf qodersbx "$(DESTDIR)$(PREFIX)/bin/git-remote-qodersbx"
	sed -i "s|@PREFIX@|$(subst &,\&,$(PREFIX))|" "$(DESTDIR)$(PROFILE)"

uninstall:
	$(call each_installed,remove_file)
	rm -f "$(DESTDIR)$(PREFIX)/bin/git-remote-qodersbx"
	rmdir "$(DESTDIR)$(SHARE)/qodersbx/apparmor" "$(DESTDIR)$(SHARE)/qodersbx" 2>/dev/null || true

clean:
	rm -rf build

-include $(call find,$(BUILD)/obj $(BUILD)/plain,*.d)
