#!/usr/bin/env bash
# Gives the environment at $1 a software Vulkan driver, if the machine has no device and one can be had.
# Without one, the tests of the Vulkan target are skipped, so a failure here is only reported.
set -uo pipefail
environment=$(cd "$1" && pwd)

has_device() {
  "$environment/bin/python" -c 'import irexplorer as ix; ix.compile("func.func @f() { return }", target="vulkan")' 2>/dev/null
}

has_device && exit 0
if conda=$(command -v micromamba || command -v mamba || command -v conda); then
  "$conda" create --yes --quiet --prefix "$environment/vulkan" --override-channels --channel conda-forge \
    mesa-lavapipe libvulkan-loader
  has_device && exit 0
fi
if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
  apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    mesa-vulkan-drivers libvulkan1
  has_device && exit 0
fi
echo "No Vulkan device was found, so its tests will be skipped. \`$1/bin/irx doctor\` says what to install." >&2
