package testserver

import (
	"context"
	_ "embed" // for the directives
	"fmt"
	"net"
	"path/filepath"
	"runtime"
	"strings"
)

var (
	//go:embed modbus.py
	modbusScript string
	//go:embed opcua.py
	opcuaScript string
)

// Modbus starts a device of pymodbus. modbus.py says what it holds.
func Modbus(ctx context.Context, dir string) (*Server, error) {
	return python(ctx, dir, "modbus", modbusScript)
}

// A Controller is an OPC UA server of asyncua. opcua.py says what it holds.
type Controller struct{ *Server }

// OPCUA starts a Controller.
func OPCUA(ctx context.Context, dir string) (Controller, error) {
	s, err := python(ctx, dir, "opc.tcp", opcuaScript)
	return Controller{s}, err
}

// Set gives a node some JSON values, one after the other. A null is a broken sensor.
func (c Controller) Set(node string, values ...string) error {
	conn, err := net.Dial("unix", c.path("set"))
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "[%q, %s]\n", node, strings.Join(values, ", "))
	return err
}

func python(ctx context.Context, dir, scheme, script string) (*Server, error) {
	s, err := newServer(scheme, dir)
	if err != nil {
		return nil, err
	}
	_, here, _, _ := runtime.Caller(0)
	host, port, _ := net.SplitHostPort(s.Addr)
	s.command, s.ready = []string{filepath.Join(here, "../../../bin/python/bin/python3"), "-I", "-u", "-c", script, host, port, s.Dir, User, Password}, "ready\n"
	return s, s.Start(ctx)
}
