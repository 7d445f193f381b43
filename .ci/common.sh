# Shared by .ci/run and .ci/test. Everything is built in $scratch, so the tree stays clean.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

can_use_apt() {
  [ "$(id -u)" -eq 0 ] && command -v apt-get >/dev/null
}

apt_update() {
  [ -e "$scratch/apt-updated" ] || apt-get update -qq
  touch "$scratch/apt-updated"
}

# install_debian_packages NAME...: installs those that are missing. Without root, that is left to
# the user.
install_debian_packages() {
  can_use_apt || return 0
  local name missing=()
  for name in "$@"; do
    dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null | grep -qx installed ||
      missing+=("$name")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  apt_update
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

install_debian_packages r-base-dev

# Packages from CRAN are kept between runs, apart from the user's own library.
r_version=$(Rscript -e 'cat(format(getRversion()[, 1:2]))')
cran_library=${XDG_CACHE_HOME:-$HOME/.cache}/latentgp/library-$r_version
mkdir -p "$cran_library" "$scratch/library"
export R_LIBS=$scratch/library:$cran_library${R_LIBS:+:$R_LIBS}
export MAKEFLAGS=${MAKEFLAGS:--j2}
export NOT_CRAN=true

# install_r_packages [NAME...]: installs what DESCRIPTION asks for, and the named packages.
# Debian's builds come first, because they need no compiling.
install_r_packages() {
  local name missing builds=()
  missing=$(Rscript "$root/.ci/dependencies.R" list "$root/DESCRIPTION" "$@")
  [ -n "$missing" ] || return 0
  if can_use_apt; then
    apt_update
    for name in ${missing,,}; do
      if apt-cache show "r-cran-$name" 2>/dev/null | grep '^Filename:' >/dev/null; then
        builds+=("r-cran-$name")
      fi
    done
    install_debian_packages "${builds[@]}"
  fi
  R_LIBS=$cran_library:$R_LIBS Rscript "$root/.ci/dependencies.R" install "$root/DESCRIPTION" "$@"
}

# Puts the files that a release would hold in $scratch/latentgp.
copy_package() {
  R CMD build --no-build-vignettes --no-manual "$root"
  tar -xzf latentgp_*.tar.gz
}

# install_package [OPTION...]: installs such a copy into the temporary library.
install_package() {
  copy_package
  MAKEFLAGS="$MAKEFLAGS -s" R CMD INSTALL --library="$scratch/library" "$@" latentgp
}
