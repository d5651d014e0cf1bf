package mesh

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
)

// A Daemon is a member of a mesh, through all its restarts.
type Daemon struct {
	Name string
	Dir  string // its --dir
	Home *Home  // nil unless it is behind NAT

	config  Config
	env     []string
	ip      string
	listen  string // that, or nothing for all its addresses
	thread  *thread
	process atomic.Pointer[process] // the latest
}

// A process is one run of a daemon.
type process struct {
	*os.Process
	logFrom  int           // where its part of the log begins
	expected atomic.Bool   // that it ends
	done     chan struct{} // closed once it has
	err      error         // how, after done
}

func (p *process) running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// start runs `wlsp2p join`, and waits until it answers commands.
func (d *Daemon) start(ctx context.Context, args ...string) error {
	if d.process.Load().running() {
		return fmt.Errorf("%s is running already", d.Name)
	}
	log, err := os.OpenFile(d.logPath(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	// The process outlives ctx, which bounds only its start.
	cmd := d.command(context.WithoutCancel(ctx), slices.Concat([]string{"join", "--name", d.Name, "--listen", d.listen}, d.config.Flags, args))
	cmd.Stdout, cmd.Stderr = log, log
	p := &process{logFrom: len(d.Log()), done: make(chan struct{})}
	if err := d.thread.do(cmd.Start); err != nil {
		return fmt.Errorf("starting %s: %w", d.Name, err)
	}
	p.Process = cmd.Process
	d.process.Store(p)
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()

	err = Await(ctx, func() error {
		if p.running() && !strings.Contains(d.Log()[p.logFrom:], d.Name+" is running") {
			return fmt.Errorf("%s has not started", d.Name)
		}
		return nil
	})
	if err == nil && !p.running() {
		return d.Wait(ctx)
	}
	return err
}

func (d *Daemon) command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, d.config.Binary, append([]string{"--dir", d.Dir}, args...)...)
	cmd.SysProcAttr, cmd.Env = dependent(), append(os.Environ(), d.env...)
	return cmd
}

// Use makes it another wlsp2p executable from its next start. It must not be running.
func (d *Daemon) Use(binary string) { d.config.Binary = binary }

// Kill ends the daemon with no warning, and waits until it is gone.
func (d *Daemon) Kill() {
	if p := d.process.Load(); p.running() {
		p.expected.Store(true)
		_ = p.Kill() // fails only if it has just ended
		<-p.done
	}
}

// Terminate sends SIGTERM, and waits until the daemon has handed over and gone.
func (d *Daemon) Terminate(ctx context.Context) error {
	p := d.process.Load()
	p.expected.Store(true)
	if err := p.Signal(syscall.SIGTERM); err != nil {
		return fmt.Errorf("terminating %s: %w", d.Name, err)
	}
	return d.Wait(ctx)
}

// Pid returns the id of the daemon's latest process.
func (d *Daemon) Pid() int { return d.process.Load().Pid }

// Freeze stops the daemon where it is, with its connections open.
func (d *Daemon) Freeze() error { return freeze(d.process.Load().Process) }

// Thaw undoes Freeze.
func (d *Daemon) Thaw() error { return thaw(d.process.Load().Process) }

// Wait waits for a daemon that has reason to end. If it fails, the error is an
// *ExitError.
func (d *Daemon) Wait(ctx context.Context) error {
	p := d.process.Load()
	p.expected.Store(true)
	select {
	case <-p.done:
		return d.exitError("join", p.err, d.Log()[p.logFrom:])
	case <-ctx.Done():
		return fmt.Errorf("%w: %s has not ended", context.Cause(ctx), d.Name)
	}
}

func (d *Daemon) logPath() string { return d.Dir + ".log" }

// Log returns all that the daemon has printed, in all its runs.
func (d *Daemon) Log() string {
	log, _ := os.ReadFile(d.logPath()) // there is none before its first run
	return string(log)
}

var crashReport = regexp.MustCompile(`(?m)^(panic: |fatal error: |WARNING: DATA RACE)(.*\n){1,40}`)

func (d *Daemon) crash() error {
	log := d.Log()
	if report := crashReport.FindString(log); report != "" {
		return fmt.Errorf("%s crashed: %s", d.Name, report)
	}
	if p := d.process.Load(); p != nil && !p.running() && !p.expected.Load() {
		return errors.Join(fmt.Errorf("%s ended unasked", d.Name), d.exitError("join", p.err, log[p.logFrom:]))
	}
	return nil
}
