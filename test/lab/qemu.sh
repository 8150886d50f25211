#!/usr/bin/env bash
# Run a command in a lab inside a virtual machine that has Debian's kernel and cgroup v2, whatever this host has.
#
#   qemu.sh NODES CMD...
#
# Needs root, an amd64 Debian host and its package qemu-system-x86. The guest has no network. It sees this host's files,
# and what it writes stays in its memory. Its processor is emulated, so it is slow.
set -euo pipefail

die() { echo "qemu: $*" >&2; exit 1; }
(($# >= 2)) || { sed -n '2,7s/^# \?//p' "$0" >&2; exit 2; }
command -v qemu-system-x86_64 >/dev/null || die "install qemu-system-x86"

lab=$(dirname "$(realpath "$0")")/lab.sh
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
{
  printf 'cd %q && %q up %q && %q run' "$PWD" "$lab" "$1" "$lab"
  printf ' %q' "${@:2}"
} >"$scratch/command"
cd "$scratch"

package=$(apt-cache depends linux-image-amd64 | awk '/Depends:/ {print $2; exit}')
apt-get -qq -o APT::Sandbox::User=root download "$package"
dpkg-deb --extract ./*.deb kernel
release=${package#linux-image-}
busybox depmod -b kernel "$release"

# The first file system holds only what it takes to mount the host's.
mkdir -p initrd/{bin,host,memory,root}
cp "$(command -v busybox)" initrd/bin/
(cd "kernel/lib/modules/$release" && mkdir -p "$scratch/initrd/lib/modules/$release" &&
  cp -r --parents modules.dep kernel/{drivers/virtio,net/9p,fs/{9p,netfs,fscache,overlayfs}} "$scratch/initrd/lib/modules/$release")
cat >initrd/init <<INIT
#!/bin/busybox sh
set -e
/bin/busybox --install -s /bin
modprobe -a virtio_pci 9pnet_virtio 9p overlay
mount -t 9p -o ro,cache=loose,msize=512000 host /host
mount -t tmpfs tmpfs /memory
mkdir /memory/upper /memory/work
mount -t overlay -o lowerdir=/host,upperdir=/memory/upper,workdir=/memory/work overlay /root
mount -t proc proc /root/proc
mount -t sysfs sysfs /root/sys
mount -t cgroup2 -o nsdelegate cgroup2 /root/sys/fs/cgroup
mount -t devtmpfs devtmpfs /root/dev
exec switch_root /root /bin/bash $scratch/guest
INIT
chmod +x initrd/init
(cd initrd && find . | busybox cpio -o -H newc >../initrd.cpio 2>/dev/null)

cat >guest <<GUEST
export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root IDS_LAB_PATIENCE=5
hostname guest
ln -s /proc/self/fd /dev/fd
mkdir -p /dev/pts /lib/modules
mount -t devpts devpts /dev/pts
ln -sfn $scratch/kernel/lib/modules/$release /lib/modules/
ln -sf "\$(command -v busybox)" /sbin/modprobe
echo "qemu: Linux \$(uname -r), with the cgroup v2 controllers \$(</sys/fs/cgroup/cgroup.controllers)"
bash $scratch/command
echo \$? >/dev/ttyS1
busybox poweroff -f
GUEST

qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 6G -nodefaults -no-reboot -display none \
  -serial stdio -serial file:status -kernel kernel/boot/vmlinuz-* -initrd initrd.cpio \
  -append 'console=ttyS0 loglevel=1 panic=-1 mitigations=off' \
  -virtfs local,path=/,mount_tag=host,readonly=on,security_model=none,multidevs=remap
[[ $(<status) =~ ^[0-9]+ ]] || die "the guest stopped before the command ended"
exit "${BASH_REMATCH[0]}"
