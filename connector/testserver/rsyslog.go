package testserver

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
)

// Rsyslog starts rsyslogd, which takes TCP at its address and applies some rules.
func Rsyslog(ctx context.Context, dir string, rules ...string) (*Server, error) {
	s, err := newServer("tcp", dir)
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(s.Addr)
	s.command, s.ready = []string{"rsyslogd", "-n", "-iNONE", "-f", s.path("conf")}, "] start"
	if program, err := exec.LookPath(command("rsyslogd").Path); err == nil { // an unpacked one must be told where its modules are
		if modules, _ := filepath.Glob(filepath.Join(program, "../../lib/*-linux-*/rsyslog")); modules != nil {
			s.command = append(s.command, "-M", modules[0])
		}
	}
	if err := s.write("conf",
		`global(processInternalMessages="on" net.enableDNS="off" localHostname="relay")`, `module(load="imtcp")`, fmt.Sprintf(`input(type="imtcp" address=%q port=%q)`, host, port),
		fmt.Sprintf(`if $inputname == "rsyslogd" then { action(type="omfile" file=%q) stop }`, s.path("log")), strings.Join(rules, "\n"),
	); err != nil {
		return nil, err
	}
	return s, s.Start(ctx)
}
