package mesh

// The Go side of driver.mjs, which describes what the two say.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

const driverScript = "testnet/internal/mesh/driver.mjs"

// A driver is a Node process, and the Chromium below it.
type driver struct {
	cmd    *exec.Cmd
	stderr strings.Builder // to be read after done
	done   chan struct{}   // closed once all its processes have ended

	mu       sync.Mutex
	requests *json.Encoder
	lastID   int
	waiting  map[int]chan<- answer
	uncaught []error
}

type answer struct {
	ID     int
	Tab    string
	Result json.RawMessage
	Error  string
}

// startDriver starts a script of the driver's folder on t, with all its files in dir.
func startDriver(t *thread, dir, name string, args ...string) (*driver, error) {
	script, err := findDriver()
	if err != nil {
		return nil, err
	}
	args = append([]string{"node", filepath.Join(filepath.Dir(script), name)}, args...)
	d := &driver{cmd: contained(args...), done: make(chan struct{}), waiting: map[int]chan<- answer{}}
	d.cmd.Stderr = &d.stderr
	houseIn(dir, d.cmd)
	requests, err1 := d.cmd.StdinPipe()
	answers, err2 := d.cmd.StdoutPipe()
	if err := errors.Join(err1, err2, t.do(d.cmd.Start)); err != nil {
		return nil, fmt.Errorf("starting a browser's driver: %w", err)
	}
	d.requests = json.NewEncoder(requests)
	go d.listen(answers)
	return d, nil
}

// findDriver looks for the checkout that the working directory is in.
func findDriver() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, driverScript)); err == nil {
			return filepath.Join(dir, driverScript), nil
		}
	}
	return "", errors.Join(errors.New("driving a browser needs "+driverScript+": run this inside a checkout"), err)
}

// houseIn has a command's Chromium write only to dir. TMPDIR is relative because
// a socket goes there, whose path may have only 107 bytes.
func houseIn(dir string, cmd *exec.Cmd) {
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "HOME="+dir, "XDG_CONFIG_HOME="+dir, "XDG_CACHE_HOME="+dir, "TMPDIR=.")
}

func (d *driver) listen(answers io.Reader) {
	for lines := json.NewDecoder(answers); ; {
		var a answer
		if lines.Decode(&a) != nil {
			break
		}
		d.mu.Lock()
		if a.ID == 0 {
			d.uncaught = append(d.uncaught, fmt.Errorf("the page of %s threw %s", a.Tab, a.Error))
		} else {
			d.waiting[a.ID] <- a
			delete(d.waiting, a.ID)
		}
		d.mu.Unlock()
	}
	_ = d.cmd.Wait() // it is killed, or says why on stderr
	close(d.done)
}

// ask has a tab do something, and decodes what that gave into result, if any.
func (d *driver) ask(ctx context.Context, result any, tab, verb string, args ...any) error {
	answered := make(chan answer, 1)
	d.mu.Lock()
	d.lastID++
	d.waiting[d.lastID] = answered
	_ = d.requests.Encode(map[string]any{"id": d.lastID, "tab": tab, "verb": verb, "args": args}) // fails only if it has ended
	d.mu.Unlock()
	select {
	case a := <-answered:
		if a.Error != "" {
			return fmt.Errorf("%s: %s: %s", tab, verb, a.Error)
		}
		if result == nil || a.Result == nil {
			return nil
		}
		return json.Unmarshal(a.Result, result)
	case <-d.done:
		return fmt.Errorf("%s: %s: the browser has ended: %s", tab, verb, &d.stderr)
	case <-ctx.Done():
		return fmt.Errorf("%w: %s has not answered %s %v", context.Cause(ctx), tab, verb, args)
	}
}

func (d *driver) kill() {
	_ = d.cmd.Process.Kill() // fails only if it has ended
	<-d.done
}
