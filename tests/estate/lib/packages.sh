# Installs what is missing, or says exactly what a person has to install.

# Suites run side by side, and neither package manager can be used twice at once.
alone() { mkdir -p "$cache" && flock --close "$cache/packages.lock" "$@"; }

# need_debian PACKAGE...
need_debian() {
  local package missing=()
  have dpkg-query || die "this is not Debian, so these packages cannot be installed: $*"
  for package; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>&1) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  is_root || die "packages are missing. Run: sudo apt-get install ${missing[*]}"
  say "installing ${missing[*]} from Debian"
  quietly alone apt-get update
  DEBIAN_FRONTEND=noninteractive quietly alone apt-get install --yes --no-install-recommends \
    -o DPkg::Lock::Timeout=300 "${missing[@]}"
}

# need_conda PREFIX PROGRAM PACKAGE...: installs the packages unless PREFIX has the program.
need_conda() {
  local prefix=$1 program=$2 verb=create
  shift 2
  [[ ! -x $prefix/bin/$program ]] || return 0
  have micromamba || die "$program is missing, and so is micromamba, which installs it." \
    "Put micromamba on PATH, or install these conda-forge packages in $prefix: $*"
  [[ ! -d $prefix/conda-meta ]] || verb=install
  say "installing $* from conda-forge"
  quietly alone micromamba "$verb" --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

need_helm() { need_conda "$cache/tools" helm kubernetes-helm=4; }
