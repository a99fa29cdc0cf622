# shellcheck shell=bash
# Installs what the scripts need. All but system packages goes under .cache.
# Source it with the checkout as the working directory.

CACHE=$PWD/.cache
BUILD_PACKAGES=(gcc libc6-dev make cmake pkg-config libmicrohttpd-dev libjansson-dev
    libcurl4-openssl-dev libssl-dev libsqlite3-dev libunistring-dev zlib1g-dev libexpat1-dev
    libsystemd-dev libgnutls28-dev libzstd-dev libsnappy-dev libpq-dev)
declare -A CONDA_SPECS=([minio]='minio-server=2025.01.20' [weed]='seaweedfs=4.18'
    [nginx]='nginx=1.30.0' [helm]='kubernetes-helm=4.2.0' [docker-compose]='docker-compose=5.5.1')
RATTLER='py-rattler==0.30.0'
MAVEN_COPY=org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy
PATH=$PATH:$CACHE/programs

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 1
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    printf '%s\n' "$output" >&2
    die "failed: $*"
}

# in_turn FOLDER COMMAND...: quietly, and never while another suite runs one with that folder.
in_turn() {
    quietly flock --close "$@"
}

# as_root COMMAND...: in turn, since apt takes no two at once.
as_root() {
    local sudo=()
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "as root, run: $*"
        sudo=(sudo)
    fi
    in_turn scripts "${sudo[@]}" "$@"
}

need_packages() {
    local package missing=()
    if ! command -v apt-get >/dev/null; then
        say "This is not Debian or Ubuntu. Make sure that you have the equivalents of: $*"
        return
    fi
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing ${missing[*]}"
    as_root sh -c "apt-get update &&
        DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ${missing[*]}"
}

# Debian's package would also start a server, so it is only unpacked.
need_promtool() {
    local folder=$CACHE/promtool package=prometheus
    command -v promtool >/dev/null && return
    command -v apt-get >/dev/null || die "install promtool, which comes with Prometheus"
    say "Unpacking promtool"
    as_root apt-get update
    apt-cache show promtool >/dev/null 2>&1 && package=promtool
    mkdir -p "$folder" "$CACHE/programs"
    (cd "$folder" && quietly apt-get download "$package" && dpkg-deb -x ./*.deb .)
    mv "$folder/usr/bin/promtool" "$CACHE/programs/"
    rm -r "$folder"
}

# need_venv NAME PIP_ARGUMENT...: makes .cache/NAME, again whenever the requirements change.
need_venv() {
    local venv=$CACHE/$1 python=python3 wanted
    shift
    wanted=$(printf '%s\n' "$venv" "$@" && if [[ $1 == -r ]]; then cat "$2"; fi)
    [[ -f $venv/installed && $(<"$venv/installed") == "$wanted" ]] && return
    need_packages python3 python3-venv ca-certificates
    [[ -x /usr/bin/python3 ]] && python=/usr/bin/python3
    say "Installing Python packages: $*"
    quietly "$python" -m venv --clear "$venv"
    quietly "$venv/bin/pip" install "$@"
    printf '%s\n' "$wanted" >"$venv/installed"
}

# need_conda NAME SPEC: installs SPEC from conda-forge in .cache/conda-NAME.
need_conda() {
    local prefix=$CACHE/conda-$1 spec=$2 tool
    [[ -f $prefix/installed && $(<"$prefix/installed") == "$prefix $spec" ]] && return
    say "Installing $spec from conda-forge"
    rm -rf "$prefix"
    tool=$(command -v micromamba || command -v mamba || command -v conda || true)
    if [[ $tool ]]; then
        quietly "$tool" create -y -p "$prefix" --override-channels -c conda-forge "$spec"
    else
        need_venv rattler "$RATTLER"
        quietly "$CACHE/rattler/bin/python" scripts/lib/conda_install.py "$prefix" "$spec"
    fi
    printf '%s\n' "$prefix $spec" >"$prefix/installed"
}

# need_program NAME: takes one of CONDA_SPECS from PATH, or else from conda-forge.
need_program() {
    local folder=bin
    command -v "$1" >/dev/null && return
    need_conda "$1" "${CONDA_SPECS[$1]}"
    mkdir -p "$CACHE/programs"
    # nginx's wrapper in bin does not work through a link.
    [[ -x $CACHE/conda-$1/sbin/$1 ]] && folder=sbin
    ln -sf "$CACHE/conda-$1/$folder/$1" "$CACHE/programs/$1"
}

# Sets POSTGRES_BIN. Debian's package would also start a server, so it is used but not installed.
need_postgres() {
    local found=(/usr/lib/postgresql/{1[5-9],[2-9]?}/bin/initdb) cache=$CACHE
    # Root has to run it as another user, who may not reach the checkout.
    ((EUID != 0)) || cache=/var/cache/bergd-tests
    for POSTGRES_BIN in "${found[@]%/*}" "$cache/conda-postgres/bin"; do
        [[ -x $POSTGRES_BIN/initdb ]] && break
    done
    [[ $POSTGRES_BIN == /usr/* ]] || CACHE=$cache need_conda postgres 'postgresql=17'
    export POSTGRES_BIN
}

# maven ARGUMENT...: with its repository in .cache, so that ~/.m2 is left alone.
maven() {
    command -v mvn >/dev/null || need_packages maven
    quietly mvn --batch-mode --strict-checksums -Dmaven.repo.local="$CACHE/maven" "$@"
}

# need_artifacts NAME COORDINATE...: fills .cache/NAME with these files from Maven Central, without
# their dependencies.
need_artifacts() {
    local folder=$CACHE/$1 artifact
    shift
    [[ -f $folder/installed && $(<"$folder/installed") == "$*" ]] && return
    rm -rf "$folder"
    for artifact; do
        say "Installing $artifact from Maven Central"
        maven "$MAVEN_COPY" -Dartifact="$artifact" -DoutputDirectory="$folder"
    done
    printf '%s\n' "$*" >"$folder/installed"
}

# [TARGETS='NAME...'] build DIR CMAKE_ARGUMENT...
build() {
    local dir=$1 targets
    shift
    read -ra targets <<<"${TARGETS:-all}"
    need_packages "${BUILD_PACKAGES[@]}"
    say "Building in ${dir#"$PWD"/}"
    mkdir -p "$dir"
    in_turn "$dir" cmake -S . -B "$dir" "$@"
    in_turn "$dir" cmake --build "$dir" --parallel "$(nproc)" --target "${targets[@]}"
}
