# shellcheck shell=bash
# Builds the benchmark's own programs. scripts/bench and scripts/test source this, after java.sh.

HTTP_FLOOR_SOURCE=scripts/benchmark/http_floor.c
HTTP_FLOOR_FLAGS=(-std=gnu11 -O2 -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes)
PEER_BUILD=$CACHE/java-peer

# build_http_floor COMPILER_ARGUMENT...
build_http_floor() {
    local library
    need_packages gcc libc6-dev pkg-config libmicrohttpd-dev
    read -ra library < <(pkg-config --cflags --libs libmicrohttpd)
    mkdir -p "$CACHE"
    quietly gcc "${HTTP_FLOOR_FLAGS[@]}" "$@" -o "$CACHE/http_floor" "$HTTP_FLOOR_SOURCE" \
        "${library[@]}"
}

# build_java_peer JAVAC_ARGUMENT...
build_java_peer() {
    compile_against tests/java/peer/pom.xml "$PEER_BUILD" "$@" tests/java/peer/*.java
}

lint_bench() {
    clang-format --dry-run --Werror "$HTTP_FLOOR_SOURCE"
    clang-tidy --quiet "$HTTP_FLOOR_SOURCE" -- "${HTTP_FLOOR_FLAGS[@]}" \
        2> >(grep -v 'warnings\? generated' >&2)
    build_http_floor -Werror
    build_java_peer -Xlint:all -Werror
}
