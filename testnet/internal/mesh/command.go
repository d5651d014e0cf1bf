package mesh

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"

	"github.com/wlsp2p/wlsp2p/node/api"
)

// An ExitError is a wlsp2p command that failed.
type ExitError struct {
	Daemon, Command string
	Code            int // -1 if a signal ended it
	Stderr          string
}

func (e *ExitError) Error() string {
	return fmt.Sprintf("`wlsp2p %s` on %s exited with %d: %s", e.Command, e.Daemon, e.Code, strings.TrimSpace(e.Stderr))
}

func (d *Daemon) exitError(command string, err error, stderr string) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &ExitError{d.Name, command, exit.ExitCode(), stderr}
	}
	return err
}

// Run runs a wlsp2p command beside the daemon, and returns its standard output.
func (d *Daemon) Run(ctx context.Context, args ...string) (string, error) {
	var stdout strings.Builder
	err := d.Stream(ctx, &stdout, args...)
	return stdout.String(), err
}

// Stream is Run for a command whose output is wanted as it comes.
func (d *Daemon) Stream(ctx context.Context, stdout io.Writer, args ...string) error {
	var stderr strings.Builder
	cmd := d.command(ctx, args)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	err := d.thread.do(cmd.Start)
	if err == nil {
		err = cmd.Wait()
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w: `wlsp2p %s` on %s has not returned", context.Cause(ctx), strings.Join(args, " "), d.Name)
	}
	return d.exitError(strings.Join(args, " "), err, stderr.String())
}

// Status is `wlsp2p status NAME` without the cost of a process, for polling.
func (d *Daemon) Status(ctx context.Context, name string) (api.Status, error) {
	return get[api.Status](ctx, d, "/topologies/"+name)
}

// AwaitStatus returns the first status of a topology that unmet has nothing against.
func (d *Daemon) AwaitStatus(ctx context.Context, name string, unmet func(api.Status) error) (status api.Status, err error) {
	err = Await(ctx, func() (err error) {
		if status, err = d.Status(ctx, name); err != nil {
			return err
		}
		return unmet(status)
	})
	return status, err
}

// AwaitFinish waits until a topology has finished or failed, and fails unless it has finished.
func (d *Daemon) AwaitFinish(ctx context.Context, name string) error {
	state := func(s api.Status) error { return fmt.Errorf("the state of %s is %s (%s)", name, s.State, s.Reason) }
	status, err := d.AwaitStatus(ctx, name, func(s api.Status) error {
		if !s.Ended() || s.State == api.Stopped {
			return state(s)
		}
		return nil
	})
	if err == nil && status.State != api.Finished {
		return state(status)
	}
	return err
}

// get reads from the daemon's API, which is on the loopback of its own namespace.
func get[T any](ctx context.Context, d *Daemon, path string) (result T, err error) {
	if !d.process.Load().running() { // its port may be another program's by now
		return result, fmt.Errorf("%s is not running", d.Name)
	}
	var endpoint api.Endpoint
	if err := d.thread.do(func() (err error) {
		endpoint, err = api.ReadEndpoint(d.Dir)
		return err
	}); err != nil {
		return result, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint.URL+"/api/v1"+path, nil)
	if err != nil {
		return result, err
	}
	request.Header.Set("Authorization", "Bearer "+endpoint.Token)
	response, err := (&http.Transport{DialContext: d.thread.dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return result, fmt.Errorf("asking %s: %w", d.Name, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(response.Body)
		return result, fmt.Errorf("%s answered %s: %s", d.Name, response.Status, body)
	}
	err = json.NewDecoder(response.Body).Decode(&result)
	return result, err
}

func (t *thread) dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = t.do(func() error {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}
