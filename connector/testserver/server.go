// Package testserver runs the real Mosquitto, nats-server and PostgreSQL on
// loopback, for tests and benchmarks. It uses the system's own, or those that
// `make servers` has unpacked. On Linux they end with this process.
package testserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// The account that every server demands.
const (
	User     = "tester"
	Password = "correct-horse-7"
)

// A Server keeps its address and its data through all its restarts.
type Server struct {
	Addr string // host and port
	Dir  string // of its settings and data

	scheme  string
	command []string
	ready   string    // what it logs once it serves
	quit    os.Signal // on which it saves and ends

	process *os.Process
	done    chan struct{}
}

func newServer(scheme, dir string) (*Server, error) {
	dir, err := os.MkdirTemp(dir, scheme)
	if err != nil {
		return nil, err
	}
	addr, err := FreeAddr()
	return &Server{Addr: addr, scheme: scheme, Dir: dir, quit: syscall.SIGTERM}, err
}

// FreeAddr returns an address on loopback where nothing listens.
func FreeAddr() (string, error) {
	listener, err := net.Listen("tcp", loopback()+":0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// URL returns the server's address with the account's name and a password, which
// may be a reference such as ${PASSWORD}.
func (s *Server) URL(password string) string {
	return fmt.Sprintf("%s://%s:%s@%s", s.scheme, User, password, s.Addr)
}

// Start starts a server that has stopped, and waits until it serves.
func (s *Server) Start(ctx context.Context) error {
	log, err := os.Create(s.path("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := command(s.command...)
	cmd.Stdout, cmd.Stderr = log, log
	started, done := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread() // the server ends with the thread that starts it
		defer close(done)
		started <- cmd.Start()
		_ = cmd.Wait() // the log says more
	}()
	if err := <-started; err != nil {
		return fmt.Errorf("%w; `make servers` installs what is missing", err)
	}
	s.process, s.done = cmd.Process, done
	for !strings.Contains(s.Log(), s.ready) {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-done:
			return fmt.Errorf("%s ended as it started:\n%s", cmd, s.Log())
		case <-ctx.Done():
			s.Kill()
			return errors.Join(context.Cause(ctx), fmt.Errorf("%s has not started:\n%s", cmd, s.Log()))
		}
	}
	return nil
}

// Stop ends the server as a service manager would, and waits until it is gone.
func (s *Server) Stop() { s.signal(s.quit) }

// Kill ends it with no warning.
func (s *Server) Kill() { s.signal(os.Kill) }

func (s *Server) signal(signal os.Signal) {
	_ = s.process.Signal(signal) // fails only if it has ended
	<-s.done
}

// Pid returns the id of the server's process.
func (s *Server) Pid() int { return s.process.Pid }

// Log returns what the server has printed since it last started.
func (s *Server) Log() string {
	log, _ := os.ReadFile(s.path("log")) // Start has made it
	return string(log)
}

func (s *Server) path(name string) string { return filepath.Join(s.Dir, name) }

func (s *Server) write(name string, lines ...string) error {
	return os.WriteFile(s.path(name), []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}

// command finds a program in PATH, or where Debian's and conda-forge's packages put it.
func command(args ...string) *exec.Cmd {
	_, here, _, _ := runtime.Caller(0)
	unpacked := filepath.Join(here, "../../../bin/servers")
	program := args[0]
	for _, root := range []string{unpacked, "/"} {
		for _, folder := range []string{"usr/bin", "usr/sbin", "usr/lib/postgresql/*/bin"} {
			if found, _ := filepath.Glob(filepath.Join(root, folder, args[0])); found != nil {
				program = found[len(found)-1]
			}
		}
	}
	if found, _ := filepath.Glob(filepath.Join(unpacked, "../conda/bin", args[0])); found != nil {
		program = found[0]
	}
	libraries, _ := filepath.Glob(filepath.Join(unpacked, "usr/lib/*-linux-*"))
	cmd := exec.Command(program, args[1:]...)
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+strings.Join(libraries, ":"))
	cmd.SysProcAttr = unprivileged()
	return cmd
}

// Command returns a client that `make servers` has installed, such as duckdb. It runs as the present user.
func Command(args ...string) *exec.Cmd {
	cmd := command(args...)
	cmd.SysProcAttr = nil
	return cmd
}

func run(args ...string) error { return runToEnd(command(args...)) }

func runToEnd(cmd *exec.Cmd) error {
	runtime.LockOSThread() // or another goroutine might take this thread and end it, and the program with it
	defer runtime.UnlockOSThread()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w; `make servers` installs what is missing\n%s", filepath.Base(cmd.Path), err, out)
	}
	return nil
}
