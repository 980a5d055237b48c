# shellcheck shell=bash
# Installs the tools of CI into the user's cache, once, and puts them on PATH. Nothing outside that folder changes.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/deep_select/ci-$(cat .ci/requirements.txt .ci/conda.txt | sha256sum | cut -c1-8)

install_tools() {
  if [ ! -e "$tools/installed" ]; then
    local conda
    conda=$(command -v micromamba || command -v mamba || command -v conda) ||
      { echo "CI takes its linters from conda-forge. Put micromamba, mamba or conda on PATH." >&2 && return 1; }
    rm -rf "$tools"
    python3 -m venv "$tools/venv" &&
      "$tools/venv/bin/pip" install --quiet -r .ci/requirements.txt &&
      "$conda" create -qy -p "$tools/conda" --override-channels -c conda-forge --file .ci/conda.txt &&
      touch "$tools/installed" || return
  fi
  # Last, so that the build goes on using the host's Python.
  PATH=$PATH:$tools/nginx/usr/sbin
}

# conda-forge's nginx has no WebDAV. Debian's is unpacked, not installed, so that no service starts.
install_nginx() {
  nginx -V 2>&1 | grep -q http_dav_module && return
  (
    mkdir -p "$tools/nginx" && cd "$tools/nginx" &&
      { apt-get download -qq nginx || { apt-get update -qq && apt-get download -qq nginx; }; } &&
      dpkg-deb --extract nginx_*.deb .
  )
  nginx -V 2>&1 | grep -q http_dav_module || { echo "Put an nginx with WebDAV first on PATH." >&2 && return 1; }
}
