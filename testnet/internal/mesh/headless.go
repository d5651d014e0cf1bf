package mesh

// Tabs for a mesh on loopback. They cannot be steered, and need only Chromium.

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// quitIn is how long Chromium has to end by itself.
const quitIn = 5 * time.Second

var headlessFlags = []string{
	"--headless", "--disable-gpu", "--no-first-run", "--no-startup-window", "--password-store=basic", "--use-mock-keychain",
	// Commands go in at descriptor 3. Chromium ends when that closes, so it outlives no parent.
	"--remote-debugging-pipe",
	// Nothing leaves loopback: no name resolves, and daemons carry the mail between tabs.
	"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--webrtc-ip-handling-policy=disable_non_proxied_udp",
	"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-extensions", "--disable-breakpad",
	"--disable-features=MediaRouter,OptimizationHints,NetworkTimeServiceQuerying,WebRtcHideLocalIpsWithMdns,WebUIOmniboxPopup,WebUIOmniboxAimPopup",
	// Nobody looks at these tabs, and they are to work all the same.
	"--disable-background-timer-throttling", "--disable-renderer-backgrounding", "--disable-backgrounding-occluded-windows",
}

// FindChromium returns the program that $CHROMIUM names, or else the one on PATH.
func FindChromium() (string, error) {
	path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		return "", fmt.Errorf("tabs need Chromium: install it, or set CHROMIUM to the path of Chrome or Chromium (%w)", err)
	}
	return filepath.Abs(path)
}

// A headless is a Chromium that is told to open tabs, and is not listened to.
type headless struct {
	commands *os.File
	stop     context.CancelFunc
	done     chan struct{} // closed once it has ended
}

// OpenHeadless opens tabs named tab1, tab2 and so on, which lend a core each,
// and waits until every daemon sees them. They last until Close. It may be
// called once.
func (m *Mesh) OpenHeadless(ctx context.Context, chromium string, tabs int) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	link, err := m.Daemons[0].Link(ctx)
	if err != nil {
		return err
	}
	if m.headless, err = startHeadless(chromium, filepath.Join(m.Dir, "chromium"), fail); err != nil {
		return err
	}
	var names []string
	for number := 1; number <= tabs; number++ {
		o := TabOptions{Name: fmt.Sprint("tab", number), Cores: 1, Transport: "websocket"}
		url, err := o.addTo(link)
		if err != nil {
			return err
		}
		m.headless.open(number, url)
		names = append(names, o.Name)
	}
	for _, d := range m.Daemons {
		if err := d.AwaitLenders(ctx, names...); err != nil {
			return err
		}
	}
	return nil
}

// startHeadless starts Chromium with all its files in dir, and calls ended when it has.
func startHeadless(chromium, dir string, ended func(error)) (*headless, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	theirCommands, commands, err1 := os.Pipe()
	answers, theirAnswers, err2 := os.Pipe()
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	defer theirCommands.Close()
	defer theirAnswers.Close()
	go func() {
		_, _ = io.Copy(io.Discard, answers)
		answers.Close()
	}()

	ctx, stop := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, chromium, append([]string{"--user-data-dir=" + dir}, headlessFlags...)...)
	if os.Geteuid() == 0 { // its sandbox refuses root
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	houseIn(dir, cmd)
	// Its children share this pipe, so Wait waits for them too.
	var stderr lastBytes
	cmd.Stderr, cmd.ExtraFiles = &stderr, []*os.File{theirCommands, theirAnswers}
	cmd.Cancel, cmd.WaitDelay = commands.Close, quitIn
	h := &headless{commands: commands, stop: stop, done: make(chan struct{})}
	if err := cmd.Start(); err != nil {
		stop()
		commands.Close()
		return nil, fmt.Errorf("starting %s: %w", chromium, err)
	}
	go func() {
		_ = cmd.Wait() // ProcessState has it
		commands.Close()
		ended(fmt.Errorf("%s ended (%s), and said %q", chromium, cmd.ProcessState, bytes.TrimSpace(stderr)))
		close(h.done)
	}()
	return h, nil
}

// open sends a DevTools command. That fails only if Chromium has ended, which is reported.
func (h *headless) open(id int, url string) {
	command, _ := json.Marshal(map[string]any{"id": id, "method": "Target.createTarget", "params": map[string]any{"url": url}})
	_, _ = h.commands.Write(append(command, 0))
}

func (h *headless) close() {
	h.stop()
	<-h.done
}

// lastBytes keeps the end of what is written to it.
type lastBytes []byte

func (l *lastBytes) Write(p []byte) (int, error) {
	const keep = 1000
	*l = append(*l, p...)
	*l = (*l)[max(0, len(*l)-keep):]
	return len(p), nil
}
