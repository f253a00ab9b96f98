# shellcheck shell=sh
# What the scripts share: installing what is missing, building, and running pytest.
# Source it from the top of the project.

# Debian's Python modules belong to Debian's interpreter, which need not be first on PATH.
if [ -f /etc/debian_version ]; then
    PYTHON=${PYTHON:-/usr/bin/python3}
else
    PYTHON=${PYTHON:-python3}
fi

# Apple's compiler does not look in Homebrew's folders by itself.
if command -v brew >/dev/null; then
    CPATH=${CPATH:+$CPATH:}$(brew --prefix)/include
    LIBRARY_PATH=${LIBRARY_PATH:+$LIBRARY_PATH:}$(brew --prefix)/lib
    export CPATH LIBRARY_PATH
fi

# Each row: what it is for, its Debian package, how to find it, and its name elsewhere.
packages() {
    cat <<TABLE
build     build-essential       program cc              system:a C compiler
build     meson                 program meson           brew:meson
build     ninja-build           program ninja           brew:ninja
build     pkg-config            program pkg-config      brew:pkgconf
build     python3               program $PYTHON         brew:python
build     libevent-dev          library libevent        brew:libevent
build     libssl-dev            library openssl         brew:openssl@3
build     libjansson-dev        library jansson         brew:jansson
build     liblmdb-dev           library lmdb            brew:lmdb
build     libyaml-dev           library yaml-0.1        brew:libyaml
build     zlib1g-dev            library zlib            brew:zlib
build     libnanopb-dev         nanopb  pb_decode.h     brew:nanopb
build     libhttp-parser-dev    parser  http_parser.h   brew:llhttp
test      libcmocka-dev         library cmocka          brew:cmocka
test      curl                  program curl            brew:curl
test      openssl               program openssl         brew:openssl@3
test      python3-pytest        module  pytest          pip:pytest
test      python3-pytest-xdist  module  xdist           pip:pytest-xdist
test      python3-jsonschema    module  jsonschema      pip:jsonschema
test      python3-yaml          module  yaml            pip:pyyaml
node      nodejs                program node            brew:node
node      npm                   program npm             brew:node
clients   python3-requests      module  requests        pip:requests
clients   python3-stripe        module  stripe          pip:stripe
mail      python3-aiosmtpd      module  aiosmtpd        pip:aiosmtpd
capture   python3-venv          module  ensurepip       system:Python's venv
capture   iproute2              program ip              system:Linux
capture   libhttpclient-java    file    /usr/share/java/httpclient.jar system:Debian or Ubuntu
browser   chromium              program chromium        brew:chromium
browser   firefox-esr           program firefox         brew:firefox
browser   fonts-noto-cjk        font    zh              system:a CJK font
shells    zsh                   program zsh             brew:zsh
shells    fish                  program fish            brew:fish
shells    man-db                program man             system:man
bench     nginx-light           program nginx           system:nginx
bench     haproxy               program haproxy         system:haproxy
bench     mitmproxy             program mitmdump        system:mitmproxy
bench     wrk                   program wrk             system:wrk
fuzz      clang                 program clang           brew:llvm
fuzz      libclang-rt-dev       runtime fuzzer          brew:llvm
package   python3-venv          module  ensurepip       system:Python's venv
package   debian-archive-keyring file   /usr/share/keyrings/debian-archive-keyring.gpg system:Debian's keys
package   dpkg-dev              program dpkg-source     system:Debian or Ubuntu
deb       debhelper             program dh              system:Debian or Ubuntu
lint      git                   program git             brew:git
lint      clang-format          program clang-format    brew:clang-format
lint      clang-tidy            program clang-tidy      brew:llvm
lint      shellcheck            program shellcheck      brew:shellcheck
lint      python3-flake8        module  flake8          pip:flake8
lint      python3-mypy          module  mypy            pip:mypy
TABLE
}

have() {
    case $1 in
    program) command -v "$2" ;;
    library) pkg-config --exists "$2" ;;
    file) test -f "$2" ;;
    font) fc-list ":lang=$2" | grep . ;;
    runtime) ls "$(clang -print-runtime-dir)/libclang_rt.$2"* ;;
    parser) pkg-config --exists 'libllhttp >= 9.2' || echo "#include <$2>" | cc -E - ;;
    nanopb) echo "#include <$2>" | cc -E - || echo "#include <nanopb/$2>" | cc -E - ;;
    module) "$PYTHON" -c "import importlib.util as u, sys; sys.exit(not u.find_spec('$2'))" ;;
    esac >/dev/null 2>&1
}

# missing PURPOSE...: a line "DEBIAN-NAME OTHER-NAME" for each package that is not here.
missing() {
    packages | while read -r purpose debian kind name elsewhere; do
        case " $* " in
        *" $purpose "*) have "$kind" "$name" || echo "$debian $elsewhere" ;;
        esac
    done
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# need PURPOSE...: installs what is missing on Debian and Ubuntu; elsewhere names it and exits.
need() {
    absent=$(missing "$@")
    if [ -n "$absent" ] && [ -f /etc/debian_version ]; then
        names=$(echo "$absent" | cut -d ' ' -f 1 | xargs)
        echo "Installing $names" >&2
        # One unreachable source must not stop an install from the others.
        as_root apt-get update -qq >&2 || true
        # shellcheck disable=SC2086 # one word per package
        quietly as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y --no-install-recommends $names || true
        absent=$(missing "$@")
    fi
    if [ -n "$absent" ]; then
        echo "Install these, then run this again:" >&2
        echo "$absent" | sed -e 's/ brew:\(.*\)/  (Homebrew: brew install \1)/' \
            -e 's/ pip:\(.*\)/  (pip install \1)/' -e 's/ system:\(.*\)/  (\1)/' -e 's/^/  /' >&2
        exit 2
    fi
    case " $* " in *" node "*) need_node_modules ;; esac
    case " $* " in *" actionlint "*) need_actionlint ;; esac
}

# Debian has no package of it.
need_actionlint() {
    [ -x .cache/actionlint/bin/actionlint ] ||
        quietly micromamba create --yes --prefix "$PWD/.cache/actionlint" \
            --override-channels --channel conda-forge actionlint=1.7.12
}

# Each suite or example with packages of its own has its own lock file.
need_node_modules() {
    for lock in package-lock.json tests/*/package-lock.json examples/*/package-lock.json; do
        folder=$(dirname "$lock")
        [ -f "$lock" ] || continue
        cmp -s "$lock" "$folder/node_modules/.installed-lock.json" && continue
        (cd "$folder" && quietly npm ci --no-audit --no-fund --ignore-scripts)
        cp "$lock" "$folder/node_modules/.installed-lock.json"
    done
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    output=$("$@" 2>&1) && return
    echo "$output" >&2
    return 1
}

# configure FOLDER [MESON-OPTION...]
configure() {
    if [ ! -f "$1/build.ninja" ]; then
        quietly meson setup "$@"
    elif [ $# -gt 1 ]; then
        quietly meson configure "$@"
    fi
}

# The folders of tests/ that need outside packages. Each has a file, `needs`, of purposes from
# the table above.
outside_suites() {
    for file in tests/*/needs; do dirname "$file"; done
}

# run_pytest BINARY PYTEST-ARGUMENT...
run_pytest() {
    binary=$PWD/$1
    shift
    # Tests spend much of their time waiting, so there are more workers than cores.
    RETRYTRAP=$binary "$PYTHON" -m pytest -q -n $(($(getconf _NPROCESSORS_ONLN) / 2 + 3)) "$@"
}
