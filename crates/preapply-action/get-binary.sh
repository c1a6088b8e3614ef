#!/usr/bin/env bash
# Sets the step's `path` output to a preapply-action binary: the one given, else the one in the
# release of this version, else one built from this source. It is shell because it runs before any
# of our Rust exists, and it keeps to bash 3.2 for macOS.
set -euo pipefail

fail() {
  echo "::error title=preapply::$1"
  exit 1
}

use() {
  echo "path=$1" >>"$GITHUB_OUTPUT"
  exit 0
}

# The digest of standard input.
sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# Git Bash is handed Windows paths, which tar takes for host names.
posix_path() {
  if command -v cygpath >/dev/null; then cygpath --unix "$1"; else echo "$1"; fi
}

fetch() {
  curl --fail --silent --show-error --location --proto-redir =https \
    --retry 2 --connect-timeout 20 --max-time 300 --output "$2" "$1"
}

use_given() {
  local path=$PREAPPLY_BINARY
  case $path in *$'\n'* | *$'\r'*) fail "The binary input must be one line." ;; esac
  [[ -f $path && -x $path ]] || fail "The binary input does not name an executable file."
  use "$(cd -- "$(dirname -- "$path")" && pwd)/$(basename -- "$path")"
}

# Returns if there is no release for the target $1 that this runner can use.
use_release() {
  local version archive url expected
  version=$(sed -n 's/^version = "\([^"]*\)".*/\1/p' "$source/Cargo.toml")
  archive=preapply-$version-$1.tar.gz
  url=$GITHUB_SERVER_URL/$repository/releases/download/v$version/$archive
  if ! fetch "$url.sha256" "$work/checksum" || ! fetch "$url" "$work/archive"; then
    echo "$archive could not be downloaded."
    return
  fi
  expected=$(cut -d ' ' -f 1 "$work/checksum")
  [[ $(sha256 <"$work/archive") == "$expected" ]] ||
    fail "$archive does not match its checksum, so it was not run."
  tar -xzf "$work/archive" -C "$work" "$program"
  if "$work/$program" --version; then
    use "$work/$program"
  fi
  echo "The released binary does not run on this runner."
}

source_digest() {
  find Cargo.toml Cargo.lock crates -type f | LC_ALL=C sort | while IFS= read -r file; do
    echo "$file $(sha256 <"$file")"
  done | sha256
}

use_build() {
  # Cargo runs here, out of reach of the calling repository's toolchain file.
  cd "$source"
  local cache
  cache=$(posix_path "${RUNNER_TOOL_CACHE:-$RUNNER_TEMP}")/preapply-action/$(source_digest)-$target
  if [[ -x $cache/$program ]]; then
    echo "Using the cached build of preapply-action."
    use "$cache/$program"
  fi
  command -v cargo >/dev/null ||
    fail "There is no release to download and no cargo to build with. Install Rust, or set the binary input."
  echo "Building preapply-action from source."
  cargo install --locked --path crates/preapply-action --root "$work" \
    --profile "${PREAPPLY_BUILD_PROFILE:-release}" --target-dir "${CARGO_TARGET_DIR:-$work/target}"
  rm -rf "$work/target"
  # Renamed into place, because jobs on one self-hosted machine share the cache.
  mkdir -p "$cache"
  cp "$work/bin/$program" "$cache/$program.$$"
  mv -f "$cache/$program.$$" "$cache/$program"
  use "$cache/$program"
}

if [[ -n ${PREAPPLY_BINARY:-} ]]; then
  use_given
fi

program=preapply-action
case $(uname -m) in
  arm64) arch=aarch64 ;;
  *) arch=$(uname -m) ;;
esac
case $(uname -s) in
  Linux) target=$arch-unknown-linux-gnu ;;
  Darwin) target=$arch-apple-darwin ;;
  *) target=$arch-pc-windows-msvc program=$program.exe ;;
esac
source=$(posix_path "$PREAPPLY_SOURCE")
work=$(mktemp -d "$(posix_path "$RUNNER_TEMP")/preapply-action.XXXXXX")

# The runner unpacks an action into _actions/OWNER/REPOSITORY/REF. `github.action_repository` would
# not do: inside another composite action it names that one. A local action has no release.
checkout=$(posix_path "${GITHUB_WORKSPACE:-$work}")
if [[ $source/ != "$checkout"/* && $source =~ .*/_actions/([^/]+/[^/]+)/ ]]; then
  repository=${BASH_REMATCH[1]}
  if [[ $target == *-linux-gnu ]]; then
    use_release "${target%gnu}musl"
  fi
  use_release "$target"
fi
use_build
