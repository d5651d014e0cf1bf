#!/bin/sh
# dist.sh FOLDER OS/ARCH... builds an archive for each platform, a .deb for each
# Linux one, and their checksums. It publishes nothing. `make dist` runs it.
set -eu
mkdir -p "$1"
out=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/.."
umask 022
export CGO_ENABLED=0 LC_ALL=C TZ=UTC

# Without a tag, the version has the form that Go gives a commit.
: "${VERSION:=$(git describe --tags --match 'v[0-9]*' 2>/dev/null ||
	git log -1 --abbrev=12 --date=format-local:%Y%m%d%H%M%S --format=v0.0.0-%cd-%h)}"
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
export SOURCE_DATE_EPOCH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# licences prints those of all that is in the binary for $GOOS and $GOARCH.
licences() {
	printf '==== Go ====\n\n'
	cat "$(go env GOROOT)/LICENSE"
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}
{{.Path}}@{{.Version}} {{$.Dir}}{{end}}{{end}}' ./cmd/wlsp2p >"$work/folders"
	sort -u "$work/folders" | while read -r module folder; do
		find "$folder" -maxdepth 1 -type f ! -name '*.go' \
			\( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -iname 'patents*' \) | sort | while read -r file; do
			printf '\n==== %s %s ====\n\n' "$module" "${file#*@*/}"
			cat "$file"
		done
	done >"$work/licences"
	for module in $(cut -d' ' -f1 "$work/folders" | sort -u); do
		grep -qF "==== $module " "$work/licences" || { echo "$module has no licence file; find out its terms" >&2; exit 1; }
	done
	cat "$work/licences"
	for file in $(find browser -name 'licenses*.txt' | sort); do
		printf '\n==== The libraries of the pages (%s) ====\n\n' "$file"
		cat "$file"
	done
}

# deb packages the archive's folder $1.
deb() {
	root=$work/deb-$GOARCH
	arch=$(echo "$GOARCH" | sed 's/^arm$/armhf/')
	version=$(echo "${VERSION#v}" | sed -E 's/-([0-9]+-g[0-9a-f]+)$/+\1/; s/-/~/; s/-/./g') # a ~ sorts before its release
	install -D "$1/wlsp2p" "$root/usr/bin/wlsp2p"
	install -Dm644 packaging/wlsp2p.service "$root/lib/systemd/system/wlsp2p.service"
	install -Dm644 packaging/deb/default "$root/etc/default/wlsp2p"
	install -Dm644 "$1/LICENSE" "$root/usr/share/doc/wlsp2p/copyright"
	cp -R "$1/README.md" "$1/THIRD-PARTY-LICENSES.txt" "$1/docs" "$1/examples" "$root/usr/share/doc/wlsp2p"
	for file in bash-completion/completions/wlsp2p zsh/vendor-completions/_wlsp2p fish/vendor_completions.d/wlsp2p.fish; do
		mkdir -p "$root/usr/share/${file%/*}"
		GOOS='' GOARCH='' go run -trimpath ./cmd/wlsp2p completion "${file%%[-/]*}" >"$root/usr/share/$file"
	done
	size=$(du -sk "$root" | cut -f1)
	install -Dt "$root/DEBIAN" packaging/deb/postinst packaging/deb/prerm packaging/deb/postrm
	echo /etc/default/wlsp2p >"$root/DEBIAN/conffiles"
	sed "s/@VERSION@/$version/; s/@ARCH@/$arch/; s/@SIZE@/$size/" packaging/deb/control >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip --build "$root" "$out/wlsp2p_${version}_$arch.deb" >/dev/null
}

rm -f "$out"/wlsp2p_* "$out/SHA256SUMS"
for platform; do
	export GOOS="${platform%/*}" GOARCH="${platform#*/}"
	name=wlsp2p_${VERSION#v}_${GOOS}_$GOARCH
	mkdir "$work/$name"
	go build -pgo=auto -trimpath -ldflags "-s -w -X main.release=$VERSION" -o "$work/$name/" ./cmd/wlsp2p
	git ls-files README.md LICENSE docs examples ':!docs/*.go' ':!examples/examples.go' | tar -cf - -T - | tar -xf - -C "$work/$name"
	licences >"$work/$name/THIRD-PARTY-LICENSES.txt"
	if [ "$GOOS" = windows ]; then
		(cd "$work" && zip -qrX "$out/$name.zip" "$name")
	else
		tar -czf "$out/$name.tar.gz" --owner=0 --group=0 --numeric-owner --sort=name -C "$work" "$name"
	fi
	if [ "$GOOS" = linux ]; then
		deb "$work/$name"
	fi
	if [ "$platform" = "$(go env GOHOSTOS)/$(go env GOHOSTARCH)" ]; then
		"$work/$name/wlsp2p" version
	else
		echo "$platform is cross-compiled, and has not been run"
	fi
done
cd "$out"
sha256sum wlsp2p_* | tee SHA256SUMS
