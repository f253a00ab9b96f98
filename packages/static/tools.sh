# shellcheck shell=sh
# The compiler, libraries and sources that packages are made from, fetched once into .cache/.
# Source it from the top of the project, after scripts/common.sh.

fail() {
    echo "$0: $*" >&2
    exit 2
}

[ -f /etc/debian_version ] || fail "packages for every system are built on Debian or Ubuntu"
cache=$(mkdir -p .cache/package && cd .cache/package && pwd -P)
tools=$cache/tools/bin
export ZIG_GLOBAL_CACHE_DIR="$cache/zig" ZIG_LOCAL_CACHE_DIR="$cache/zig"

# once NAME FUNCTION [FILE]: has the function fill the folder $cache/NAME, unless it has done so
# since FILE, or else any file beside this one, last changed.
once() (
    # shellcheck disable=SC2086 # a pattern
    folder=$cache/$1 recipe=$(cat ${3:-packages/static/*} | cksum)
    flock 9
    [ "$(cat "$folder.done" 2>/dev/null)" != "$recipe" ] || exit 0
    rm -rf "$folder" "$folder.done"
    "$2" "$folder"
    echo "$recipe" >"$folder.done"
) 9>"$cache/$1.lock"

install_tools() {
    "$PYTHON" -m venv "$1"
    quietly "$1/bin/pip" install --no-compile --requirement packages/static/requirements.txt
    ln -s "$1"/lib/python*/site-packages/ziglang/zig "$1/bin/zig"
}

need_tools() {
    need build package
    command -v micromamba >/dev/null ||
        fail "micromamba is needed, to fetch OpenSSL from conda-forge: see docs/packaging.md"
    once tools install_tools packages/static/requirements.txt
}

# debian_apt APT-GET-ARGUMENT...: apt-get for Debian 13, with lists apart from this system's.
debian_apt() {
    quietly apt-get -o Dir::Etc::SourceList="$PWD/debian.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State::Lists="$PWD/apt" -o Dir::Cache="$PWD/apt" -o Acquire::Languages=none \
        -o Acquire::IndexTargets::deb::DEP-11::DefaultEnabled=false "$@"
}

# open_debian deb|deb-src FOLDER: makes the folder, goes there and fetches that index.
open_debian() {
    mkdir -p "$2/apt/partial"
    cd "$2" || exit
    echo "$1 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
        "http://deb.debian.org/debian trixie main" >debian.list
    debian_apt update
}

# The small libraries, of which conda-forge has no static build: their makers' own archives.
fetch_sources() {
    open_debian deb-src "$1"
    debian_apt source --only-source --tar-only libevent jansson lmdb nanopb http-parser
    for name in libevent jansson lmdb nanopb http-parser; do
        mkdir "$name"
        tar -xf "$name"_*.orig.tar.?z -C "$name" --strip-components=1
    done
    rm -r apt
}

# Debian 12 has no llhttp library, and the one on npm stops at version 1.
fetch_llhttp() {
    open_debian deb "$1"
    debian_apt download libllhttp-dev
    dpkg-deb --extract libllhttp-dev_*.deb .
    mv usr/lib/*/libllhttp.a usr/include/llhttp.h .
    rm -r apt usr
    printf 'Name: llhttp\nDescription:\nVersion: %s\nCflags: -I%s\nLibs: %s\n' \
        "$(dpkg-deb --field libllhttp-dev_*.deb Version)" "$1" "$1/libllhttp.a" >libllhttp.pc
}

own_target() {
    uname -sm | tr 'A-Z ' a-z- | sed 's/x86_64/x64/; s/aarch64/arm64/'
}

# describe TARGET: its names for zig, meson, conda and pip. 2.17 is the oldest glibc that
# conda-forge builds for, and 11 the oldest macOS.
# shellcheck disable=SC2034 # for those who source this
describe() {
    case $1 in
    linux-x64) set -- x86_64 linux linux-gnu.2.17 linux-64 manylinux_2_17_x86_64 ;;
    linux-arm64) set -- aarch64 linux linux-gnu.2.17 linux-aarch64 manylinux_2_17_aarch64 ;;
    darwin-x64) set -- x86_64 darwin macos.11.0 osx-64 macosx_11_0_x86_64 ;;
    darwin-arm64) set -- aarch64 darwin macos.11.0 osx-arm64 macosx_11_0_arm64 ;;
    *) fail "no package can be built for \"$1\"; the targets are linux-x64, linux-arm64," \
        "darwin-x64, darwin-arm64 and deb" ;;
    esac
    cpu=$1 system=$2 triple=$1-$3 conda_platform=$4 wheel_platform=$5
}

# OpenSSL would read its settings, modules and roots from the folder that it was installed in here.
# It is told a folder that no system has, and wire/tls.c finds the system's roots.
fetch_prebuilt() {
    CONDA_PKGS_DIRS=$cache/conda quietly micromamba create --yes --prefix "$1" --no-deps \
        --platform "$conda_platform" --relocate-prefix /nonexistent \
        --override-channels --channel conda-forge \
        openssl=3.6.4 libopenssl-static=3.6.4 yaml=0.2.5 zlib=1.3.2
}

# offer NAME VERSION LIBRARIES LICENCE...: makes a library known to pkg-config, and keeps its licence.
offer() {
    printf 'Name: %s\nDescription:\nVersion: %s\nCflags: -I%s\nLibs: -L%s %s\n' \
        "$1" "$2" "$prefix/include" "$prefix/lib" "$3" >"$prefix/lib/$1.pc"
    licence=$prefix/licenses/$1-$2.txt
    shift 3
    cat "$@" >"$licence"
}

# offer_prebuilt CONDA-PACKAGE NAME LIBRARIES
offer_prebuilt() {
    about=$(echo "$prebuilt/conda-meta/$1"-[0-9]*.json)
    field='import json, sys; print(json.load(sys.stdin)[sys.argv[1]])'
    offer "$2" "$("$PYTHON" -c "$field" version <"$about")" "$3" \
        "$("$PYTHON" -c "$field" extracted_package_dir <"$about")"/info/licenses/*
}

source_version() {
    echo "$sources/$1"_*.orig.tar.?z | sed 's/.*_\(.*\)\.orig\..*/\1/'
}

# compile LIBRARY FLAG-OR-FILE...
compile() {
    name=$1
    shift
    mkdir "$prefix/work/$name"
    (cd "$prefix/work/$name" && quietly "$prefix/cc" -I"$prefix/include" -c "$@" &&
        "$prefix/ar" rcs "$prefix/lib/lib$name.a" ./*.o)
}

build_libevent() {
    from=$sources/libevent
    cp -R "$from/include/event2" "$prefix/include"
    packages/static/event-config "$system" >"$prefix/include/event2/event-config.h"
    : >"$prefix/work/evconfig-private.h"
    set --
    for name in buffer bufferevent bufferevent_filter bufferevent_pair bufferevent_ratelim \
        bufferevent_sock epoll event evmap evutil evutil_rand evutil_time http kqueue listener \
        log poll signal strlcpy; do
        set -- "$@" "$from/$name.c"
    done
    compile event -D_GNU_SOURCE -DNDEBUG -I"$prefix/work" "$@"
    offer libevent "$(source_version libevent)" -levent "$from/LICENSE"
}

build_jansson() {
    cp "$sources/jansson/src/jansson.h" "$prefix/include"
    sed 's/@json_inline@/inline/; s/@json_have_[a-z_]*@/1/' \
        "$sources/jansson/src/jansson_config.h.in" >"$prefix/include/jansson_config.h"
    printf '#define %s 1\n' USE_URANDOM HAVE_ATOMIC_BUILTINS HAVE_STDINT_H HAVE_UNISTD_H \
        HAVE_FCNTL_H HAVE_SCHED_H HAVE_OPEN HAVE_READ HAVE_CLOSE \
        >"$prefix/work/jansson_private_config.h"
    compile jansson -DHAVE_CONFIG_H -I"$prefix/work" "$sources"/jansson/src/*.c
    offer jansson "$(source_version jansson)" -ljansson "$sources/jansson/LICENSE"
}

build_lmdb() {
    from=$sources/lmdb/libraries/liblmdb
    cp "$from/lmdb.h" "$prefix/include"
    compile lmdb "$from/mdb.c" "$from/midl.c"
    offer lmdb "$(source_version lmdb)" -llmdb "$from/COPYRIGHT" "$from/LICENSE"
}

build_nanopb() {
    from=$sources/nanopb
    cp "$from/pb.h" "$from/pb_common.h" "$from/pb_decode.h" "$prefix/include"
    compile protobuf-nanopb "$from/pb_common.c" "$from/pb_decode.c"
    offer nanopb "$(source_version nanopb)" -lprotobuf-nanopb "$from/LICENSE.txt"
}

# As distributions build it, which is not its strict mode.
build_http_parser() {
    cp "$sources/http-parser/http_parser.h" "$prefix/include"
    compile http_parser -DHTTP_PARSER_STRICT=0 "$sources/http-parser/http_parser.c"
    offer http_parser "$(source_version http-parser)" -lhttp_parser \
        "$sources/http-parser/LICENSE-MIT"
}

# Static libraries for the target that was last described, and cross.ini, which has meson use them.
build_libraries() {
    prefix=$1 sources=$cache/sources prebuilt=$cache/prebuilt-$conda_platform
    mkdir -p "$prefix/include" "$prefix/lib" "$prefix/licenses" "$prefix/work"
    # zig turns assertions off when it optimises, and its sanitizer on when it does not.
    cat >"$prefix/cc" <<SCRIPT
#!/bin/sh
exec '$tools/zig' cc -target $triple -O2 -g0 -fPIC -fstack-protector-strong \\
    -fno-sanitize=undefined -UNDEBUG "\$@"
SCRIPT
    # Nor can it link the thin archives that meson asks for with a T.
    cat >"$prefix/ar" <<SCRIPT
#!/bin/sh
mode=\${1%T} && shift && exec '$tools/zig' ar "\$mode" "\$@"
SCRIPT
    chmod +x "$prefix/cc" "$prefix/ar"
    cat >"$prefix/cross.ini" <<INI
[binaries]
c = '$prefix/cc'
ar = '$prefix/ar'
pkg-config = 'pkg-config'
[properties]
pkg_config_libdir = '$prefix/lib'
[built-in options]
c_args = ['-I$prefix/include']
c_link_args = ['-L$prefix/lib', '-s']
[host_machine]
system = '$system'
cpu_family = '$cpu'
cpu = '$cpu'
endian = 'little'
INI
    cp -R "$prebuilt"/include/* "$prefix/include"
    cp "$prebuilt"/lib/*.a "$prefix/lib"
    offer_prebuilt libopenssl-static openssl '-lssl -lcrypto'
    offer_prebuilt yaml yaml-0.1 -lyaml
    offer_prebuilt zlib zlib -lz
    # The compiler links in its own routines, such as 128-bit division.
    cp "$(dirname "$(readlink "$tools/zig")")/LICENSE" "$prefix/licenses/zig-compiler-rt.txt"
    build_libevent
    build_jansson
    build_lmdb
    build_nanopb
    build_http_parser
    rm -r "$prefix/work"
}

# need_libraries TARGET: leaves them in $cache/TARGET.
need_libraries() {
    describe "$1"
    need_tools
    once sources fetch_sources
    once "prebuilt-$conda_platform" fetch_prebuilt
    once "$1" build_libraries
}
