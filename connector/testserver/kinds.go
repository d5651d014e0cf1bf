package testserver

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
)

// Mosquitto starts a broker that keeps its data under dir, with the settings of
// docs/mqtt.md and then those given.
func Mosquitto(ctx context.Context, dir string, settings ...string) (*Server, error) {
	s, err := newServer("mqtt", dir)
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(s.Addr)
	s.command, s.ready = []string{"mosquitto", "-c", s.path("conf")}, " running\n"
	if err := run("mosquitto_passwd", "-c", "-b", s.path("passwords"), User, Password); err != nil {
		return nil, err
	}
	if err := s.write("conf",
		"listener "+port+" "+host, "password_file "+s.path("passwords"),
		"persistence true", "persistence_location "+s.Dir+"/", "max_queued_messages 1000000",
		strings.Join(settings, "\n"),
	); err != nil {
		return nil, err
	}
	return s, s.Start(ctx)
}

// NATS starts a server with JetStream, which keeps its data under dir.
func NATS(ctx context.Context, dir string, settings ...string) (*Server, error) {
	s, err := newServer("nats", dir)
	if err != nil {
		return nil, err
	}
	s.command, s.ready, s.quit = []string{"nats-server", "-c", s.path("conf")}, "Server is ready", os.Interrupt
	if err := s.write("conf",
		fmt.Sprintf("listen: %q", s.Addr), fmt.Sprintf("jetstream {store_dir: %q}", s.Dir),
		fmt.Sprintf("authorization {user: %q, password: %q, timeout: 60}", User, Password),
		strings.Join(settings, "\n"),
	); err != nil {
		return nil, err
	}
	return s, s.Start(ctx)
}

// PostgreSQL makes a cluster under dir and starts it. Its database is postgres.
func PostgreSQL(ctx context.Context, dir string) (*Server, error) {
	s, err := newServer("postgres", dir)
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(s.Addr)
	s.command = []string{"postgres", "-D", s.path("data"), "-h", host, "-p", port, "-k", "", "-F", "-c", "shared_buffers=16MB"}
	s.ready, s.quit = "ready to accept connections", os.Interrupt // which does not wait for clients
	if err := s.write("password", Password); err != nil {
		return nil, err
	}
	if err := run("initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "--auth=scram-sha-256",
		"--username="+User, "--pwfile="+s.path("password"), s.path("data")); err != nil {
		return nil, err
	}
	return s, s.Start(ctx)
}
