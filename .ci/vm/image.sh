#!/usr/bin/env bash
# Builds a guest from Debian's packages: DIR/kernel, DIR/initrd and DIR/root.img.
#
#   image.sh DIR ARCH KERNEL_RELEASE KERNEL_PACKAGE
#
# Packages are unpacked, never installed, so this needs no root and changes nothing outside DIR.
set -euo pipefail
dir=$1 arch=$2 kernel_release=$3 kernel_package=$4
release=bookworm
programs=(acl attr base-files bash busybox-static cifs-utils coreutils dash diffutils dmsetup dosfstools e2fsprogs
	exfatprogs fdisk findutils fuse3 grep kmod libc-bin mount nfs-kernel-server ntfs-3g rsync samba sed strace util-linux)

work=$dir/work root=$dir/work/root
rm -rf "$work"
mkdir -p "$work"/{lists/partial,archives/partial,none} "$root"/usr/{bin,sbin,lib,lib64}
trap 'rm -rf "$work"' EXIT

# host_mirror LABEL prints the address from which this machine gets that archive.
host_mirror() {
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: $1" | sed -n 1p
}

# guest_apt runs an apt command that knows nothing of this machine's packages.
guest_apt() {
	"$1" -o "Dir::State=$work" -o "Dir::State::status=$work/status" -o "Dir::Cache=$work" \
		-o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/none" \
		-o "Dir::Etc::PreferencesParts=$work/none" -o "APT::Architecture=$arch" -o "APT::Architectures=$arch" \
		-o Acquire::Languages=none -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)" "${@:2}"
}

download() {
	local mirror=${VM_MIRROR:-$(host_mirror Debian)} security=${VM_SECURITY_MIRROR:-$(host_mirror Debian-Security)}
	local source='deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
	if [ -z "$mirror" ]; then
		echo "apt knows no Debian mirror here: run apt-get update, or set VM_MIRROR to the address of one" >&2
		exit 2
	fi
	{
		echo "$source $mirror $release main"
		[ "$kernel_release" = $release ] || echo "$source $mirror $kernel_release main"
		[ -z "$security" ] || echo "$source $security $release-security main"
	} >"$work/sources.list"
	touch "$work/status"
	guest_apt apt-get -qq --error-on=any update
	guest_apt apt-get -qq --download-only --no-install-recommends install "${programs[@]}" >/dev/null
	local kernel
	kernel=$(guest_apt apt-cache pkgnames linux-image- | grep -Ex "$kernel_package" | sort -V | tail -n 1)
	(cd "$work/archives" && guest_apt apt-get -qq download "$kernel")
}

unpack() {
	for name in bin sbin lib lib64; do ln -s "usr/$name" "$root/$name"; done
	for deb in "$work"/archives/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$root" --keep-directory-symlink --no-same-owner \
			--exclude=./usr/share/{doc,locale,man} --exclude='*/kernel/'{sound,drivers/{gpu,media,net,staging}}
	done
	version=$(ls "$root/lib/modules")
	depmod -b "$root" "$version"
}

# The first stage loads the drivers for the root disk, and hands over to guest.sh.
make_initrd() {
	local stage=$work/stage module name
	mkdir -p "$stage"/{dev,root}
	cp "$root/bin/busybox" "$stage/"
	{
		echo '#!/busybox sh'
		modprobe -C "$work/none" -d "$root" -S "$version" --show-depends -a virtio_pci virtio_blk crc32c_generic ext4 9pnet_virtio 9p |
			awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
			name=$(basename "$module" .xz)
			xz -dcf "$module" >"$stage/$name"
			echo "/busybox insmod /$name"
		done
		echo '/busybox mount -t devtmpfs dev /dev'
		echo '/busybox mount -t ext4 /dev/vda /root'
		echo '/busybox mount -t 9p -o trans=virtio,msize=512000 share /root/share'
		echo 'exec /busybox switch_root /root /bin/bash /share/guest.sh'
	} >"$stage/init"
	chmod +x "$stage/init"
	(cd "$stage" && find . | cpio --quiet -o -H newc -R 0:0) >"$dir/initrd"
}

download
unpack
make_initrd
mv "$root"/boot/vmlinuz-* "$dir/kernel"
mkdir "$root/share"
mkfs.ext4 -q -F -O ^has_journal -d "$root" "$work/root.img" 2G >/dev/null
mv "$work/root.img" "$dir/root.img" # last, since it marks the guest as complete
