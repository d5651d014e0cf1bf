package testnet_test

// The commands and examples with which a new user first meets tabs.

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// startRun starts `wlsp2p run` on a browser's machine, and returns so many links that it prints.
func (s *scene) startRun(b *mesh.Browser, file string, links int) (cmd *exec.Cmd, found []string) {
	s.Helper()
	log, err := os.Create(filepath.Join(s.TempDir(), "log"))
	s.must(err)
	defer log.Close()
	said := func() string {
		text, _ := os.ReadFile(log.Name())
		return string(text)
	}
	cmd = exec.CommandContext(s.ctx, binary, "run", file)
	cmd.Env, cmd.Stderr = append(os.Environ(), "TMPDIR="+s.mesh.Dir), log
	s.must(b.Start(cmd))
	s.Cleanup(func() {
		if s.Failed() {
			s.Log(said())
		}
	})
	s.await(func() error {
		if found = regexp.MustCompile(`http://127\.0\.0\.1:\d+/#\S+`).FindAllString(said(), -1); len(found) != links {
			return fmt.Errorf("run has printed %d links, and not %d", len(found), links)
		}
		return nil
	})
	return cmd, found
}

func TestTheExamplesForBrowsers(t *testing.T) {
	s, b := newTabScene(t, 1)

	s.step("triple-des", func(s *scene) {
		// A copy with fewer tweets, and the checkout's packages.
		dir := s.TempDir()
		file := filepath.Join(dir, "topology.yaml")
		for _, name := range []string{"topology.yaml", "package.json", "tweets.js", "encrypt.js", "check.js"} {
			text, err := os.ReadFile(filepath.Join("../examples/triple-des", name))
			s.must(err)
			s.must(os.WriteFile(filepath.Join(dir, name), bytes.Replace(text, []byte("count: 20000"), []byte("count: 500"), 1), 0o600))
		}
		packages, err := filepath.Abs("../node_modules")
		s.must(err)
		s.must(os.Symlink(packages, filepath.Join(dir, "node_modules")))

		run, links := s.startRun(b, file, 1)
		tab := s.open(b, links[0], "encrypts")
		s.must(run.Wait())
		s.must(tab.Close(s.ctx))
		out, err := exec.CommandContext(s.ctx, "node", filepath.Join(dir, "check.js")).CombinedOutput()
		if err != nil || !strings.HasPrefix(string(out), "All 500 tweets decrypt") {
			s.Errorf("check.js: %v: %s", err, out)
		}
	})

	s.step("motion", func(s *scene) {
		run, links := s.startRun(b, "../examples/motion/topology.yaml", 2)
		phone, chart := s.open(b, links[0], "phone"), s.open(b, links[1], "chart")
		s.shows(phone, "#sensor-motion", "Allow")
		s.must(phone.Move(s.ctx, 0, 0, 9.8))
		s.must(phone.Click(s.ctx, "#sensor-motion"))
		s.shows(chart, ".legend", "9.8")
		s.must(phone.Move(s.ctx, 7.5, 0, 6.3))
		s.shows(chart, ".legend", "7.5")
		s.must(run.Process.Signal(os.Interrupt))
		_ = run.Wait() // a run that is interrupted has not finished, and says so
	})
}

func TestTestnetRunsTheExampleInTabs(t *testing.T) {
	c := newCommand(admitTabs(t), t, binary, "--daemons", "1", "--browsers", "2")
	out, err := c.CombinedOutput()
	if err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
	for _, want := range []string{"late     runs on tab1, tab2", "4,349 flights were late, from 173 origins"} {
		if !strings.Contains(string(out), want) {
			t.Errorf("the output lacks %q:\n%s", want, out)
		}
	}
	c.checkCleanedUp(t)
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if args, _ := os.ReadFile(path); bytes.Contains(args, []byte(c.tmp)) {
			t.Errorf("it left %q running", args)
		}
	}
}

func TestTestnetSaysWhyItHasNoTabs(t *testing.T) {
	t.Parallel()
	for chromium, want := range map[string]string{"no-such-browser": "set CHROMIUM to", "false": "ended (exit status 1)"} {
		t.Run(chromium, func(t *testing.T) {
			c := newCommand(admitDaemons(t, 1), t, binary, "--daemons", "1", "--browsers", "1")
			c.Env = append(c.Env, "CHROMIUM="+chromium)
			if out, err := c.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
				t.Errorf("got %v, and want the words %q:\n%s", err, want, out)
			}
			c.checkCleanedUp(t)
		})
	}
}
