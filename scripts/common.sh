# shellcheck shell=bash
# Sourced by the other scripts. Prints to standard error only: standard output is Hone's.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_dir=${HONE_BUILD_DIR:-$root/build}
cache_dir=${XDG_CACHE_HOME:-$HOME/.cache}/hone

say() { echo "$*" >&2; }

# Installs those of the named Debian packages that are missing.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu; assuming that these are installed: $*"
    return
  fi
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  for package in "$@"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  say "Installing ${missing[*]}"
  "${apt[@]}" update </dev/null >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" </dev/null >&2
}

need_build_packages() {
  local packages
  mapfile -t packages <"$root/scripts/packages.txt"
  need_packages "${packages[@]}" "$@"
}

need_test_packages() {
  need_build_packages libbenchmark-dev libgmock-dev libgtest-dev librapidcheck-dev \
    curl openssl python3
}

# need_environment NAME SPEC... makes the conda-forge environment $cache_dir/NAME.
need_environment() {
  local prefix=$cache_dir/$1 verb=create
  shift
  [[ $(cat "$prefix/.spec" 2>/dev/null) == "$*" ]] && return
  [[ -d $prefix/conda-meta ]] && verb=install
  say "Installing $* in $prefix"
  micromamba "$verb" -y -p "$prefix" --override-channels -c conda-forge "$@" </dev/null >&2
  echo "$*" >"$prefix/.spec"
}

# Each target is one translation unit, so that protobuf's and gRPC's headers are parsed once for it.
configure() {
  cmake -S "$root" -B "$build_dir" -G Ninja --log-level=WARNING \
    -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 "$@" >&2
}

build() {
  ninja -C "$build_dir" -j "$(nproc)" "$@" >&2
}

# use_build [DIR]: takes the build in DIR as it is, or else makes one.
use_build() {
  if (($#)); then
    build_dir=$(realpath -e "$1")
  else
    need_build_packages
    configure
    build
  fi
}

# make_relocatable DIR: strips the programs in DIR/bin and the libraries in DIR/lib, and copies what
# they need into DIR/lib. The copies get names of their own, so that a process which also loads
# Python's or PyTorch's SQLite, OpenSSL or protobuf gives each user the version it was built for.
make_relocatable() {
  need_packages binutils patchelf python3
  # The C and C++ runtimes stay the machine's own: the GPU driver and PyTorch are built for them.
  local kept='/(ld-linux[^/]*|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|hone[^/]*))\.so'
  local libraries library name renames=()
  libraries=$(find "$1" -type f -exec ldd {} + | awk '$2 == "=>" { print $3 }' | sort -u)
  while read -r library; do
    name=${library##*/}
    cp -L "$library" "$1/lib/hone-$name"
    patchelf --set-soname "hone-$name" "$1/lib/hone-$name"
    renames+=(--replace-needed "$name" "hone-$name")
  done < <(grep -Ev "$kept" <<<"$libraries")
  find "$1" -type f ! -name 'hone-lib*' -exec strip --strip-unneeded {} +
  find "$1" -type f -exec patchelf "${renames[@]}" {} +
  find "$1" -type f -exec python3 "$root/scripts/weaken_unique_symbols.py" {} +
  # RPATH, unlike RUNPATH, leaves the loading program's own in force, and so conda's libstdc++.
  find "$1" -type f -exec patchelf --force-rpath --set-rpath "\$ORIGIN/../lib" {} +
}
