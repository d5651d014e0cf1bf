//go:build install

// This test installs wlsp2p as a user would. A release build compiles every
// dependency anew, so it is not part of `make test`; `make test-install` runs it.
package packaging_test

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestInstall(t *testing.T) {
	checkout, err := filepath.Abs("..")
	must(t, err)
	dist := t.TempDir()
	shell(t, checkout, nil, "VERSION=v1.2.3 packaging/dist.sh "+dist+" linux/"+runtime.GOARCH)
	shell(t, dist, nil, "sha256sum --check SHA256SUMS")

	t.Run("archive", func(t *testing.T) {
		home := t.TempDir()
		shell(t, home, nil, "tar -xzf "+dist+"/*.tar.gz --strip-components=1")
		contains(t, shell(t, home, nil, "./wlsp2p version"), "v1.2.3")
		contains(t, shell(t, home, nil, "cat THIRD-PARTY-LICENSES.txt"), "==== Go ====", "==== github.com/dop251/goja@", "uplot")
		use(t, home, home)
	})

	t.Run("git", func(t *testing.T) {
		home, tools := t.TempDir(), t.TempDir()
		shell(t, tools, nil, `ln -s "$(command -v git)" "$(go env GOROOT)/bin/go" .`)
		shell(t, home, append(os.Environ(), "PATH="+tools, "GOBIN="+home, "CGO_ENABLED=0"),
			"git clone --quiet file://"+checkout+" src && go -C src install -trimpath ./cmd/wlsp2p")
		shell(t, home, nil, "mv src/examples . && rm -rf src")
		use(t, home, home)
	})

	t.Run("deb", func(t *testing.T) {
		root := t.TempDir()
		contains(t, shell(t, root, nil, "dpkg-deb --field "+dist+"/*.deb"), "Version: 1.2.3\n")
		shell(t, root, nil, "dpkg-deb --raw-extract "+dist+"/*.deb . && for f in DEBIAN/p*; do sh -n $f; done")
		// The unit names the installed binary, which systemd looks for.
		shell(t, root, nil, `sed "s|=/usr/bin|=$PWD/usr/bin|" lib/systemd/system/wlsp2p.service >wlsp2p.service`)
		if faults := shell(t, root, nil, "systemd-analyze verify --man=no ./wlsp2p.service 2>&1"); strings.Contains(faults, "wlsp2p") {
			t.Error(faults)
		}
		// Its flags must parse, and it must not found a mesh.
		contains(t, shell(t, root, nil, `. etc/default/wlsp2p; eval "$(sed -n 's/^ExecStart=//p' wlsp2p.service) --dir state --listen 127.0.0.1 --http 127.0.0.1:0" 2>&1 || true`),
			"belongs to no mesh")
		use(t, root+"/usr/bin", root+"/usr/share/doc/wlsp2p")
	})
}

// use runs the example in home, and loads both pages, with nothing on the path but bin.
func use(t *testing.T, bin, home string) {
	env := []string{"PATH=" + bin, "WLSP2P_DIR=" + t.TempDir()}
	contains(t, shell(t, home, env, "wlsp2p run examples/late-flights/topology.yaml --print totals"), `"origin":"DFW"`)

	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	daemon := exec.CommandContext(ctx, bin+"/wlsp2p", "join", "--listen", "127.0.0.1")
	daemon.Env = env
	must(t, daemon.Start())
	defer func() { cancel(); _ = daemon.Wait() }() // which reports the kill
	for command(t, home, env, "wlsp2p peers").Run() != nil {
		must(t, ctx.Err())
		time.Sleep(50 * time.Millisecond)
	}
	contains(t, shell(t, home, env, "wlsp2p deploy --wait examples/late-flights/topology.yaml"), "has finished")
	for _, script := range []string{"wlsp2p invite --url", "wlsp2p console"} {
		link, err := url.Parse(strings.TrimSpace(shell(t, home, env, script)))
		must(t, err)
		page := get(t, link)
		contains(t, page, "<title>", "<script")
		for _, match := range regexp.MustCompile(`(?:href|src)="([^"#:]+)"`).FindAllStringSubmatch(page, -1) {
			get(t, link.ResolveReference(&url.URL{Path: match[1]}))
		}
	}
}

func get(t *testing.T, u *url.URL) string {
	t.Helper()
	response, err := http.Get(u.String())
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: got %s (%v)", u, response.Status, err)
	}
	return string(body)
}

func command(t *testing.T, dir string, env []string, script string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, env
	return cmd
}

// shell returns a script's standard output.
func shell(t *testing.T, dir string, env []string, script string) string {
	t.Helper()
	cmd, stderr := command(t, dir, env, script), &strings.Builder{}
	cmd.Stderr = stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, out, stderr)
	}
	return string(out)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.500s", part, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
