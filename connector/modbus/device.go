package modbus

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"strconv"
	"strings"

	"github.com/simonvetter/modbus"

	"github.com/wlsp2p/wlsp2p/connector"
)

// A device is one connection, which has one request under way at a time.
type device struct {
	*modbus.ModbusClient
	open bool
}

func newDevice(env connector.Env) (*device, error) {
	u, err := connector.ParseURL(env.Spec.URL, "modbus", "tcp", "rtuovertcp")
	if err != nil {
		return nil, err
	} else if u.User != nil || u.RawQuery != "" || len(u.Path) > 1 {
		return nil, errors.New("`url:` is only a host and a port; the device's number goes in `unit:`")
	}
	client, err := modbus.NewClient(&modbus.ClientConfiguration{
		URL:     strings.Replace(u.Scheme, "modbus", "tcp", 1) + "://" + net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "502")),
		Timeout: env.Spec.Timeout, Logger: log.New(io.Discard, "", 0), // or it would print among the records
	})
	if err != nil {
		return nil, err
	}
	unit, _ := strconv.ParseUint(env.Option("unit"), 10, 8) // parsing has checked it
	return &device{ModbusClient: client}, client.SetUnitId(uint8(unit))
}

func (d *device) connect() error {
	_ = d.Close() // what is left of a connection that has failed
	if err := d.Open(); err != nil {
		return fmt.Errorf("cannot connect to the device: %w", err)
	}
	d.open = true
	return nil
}

func (d *device) Close() error {
	if !d.open {
		return nil
	}
	d.open = false
	return d.ModbusClient.Close()
}

func (d *device) read(kind string, address, count int) (words []uint16, _ error) {
	from, n := uint16(address), uint16(count)
	switch kind {
	case holding:
		return d.ReadRegisters(from, n, modbus.HOLDING_REGISTER)
	case input:
		return d.ReadRegisters(from, n, modbus.INPUT_REGISTER)
	}
	read := d.ReadCoils
	if kind == discrete {
		read = d.ReadDiscreteInputs
	}
	bits, err := read(from, n)
	for _, set := range bits {
		if words = append(words, 0); set {
			words[len(words)-1] = 1
		}
	}
	return words, err
}

// write uses the function for one register or coil where it can, unless the device has only the one for several.
func (d *device) write(kind string, address int, words []uint16) (err error) {
	from := uint16(address)
	switch {
	case len(words) == 1 && kind == coil:
		err = d.WriteCoil(from, words[0] != 0)
	case len(words) == 1:
		err = d.WriteRegister(from, words[0])
	}
	if len(words) == 1 && !errors.Is(err, modbus.ErrIllegalFunction) {
		return err
	} else if kind == holding {
		return d.WriteRegisters(from, words)
	}
	bits := make([]bool, len(words))
	for i, word := range words {
		bits[i] = word != 0
	}
	return d.WriteCoils(from, bits)
}

// A block is neighbouring points of one kind, in order, which go in one request.
type block []point

func (b block) end() (end int) {
	for i := range b {
		end = max(end, b[i].end())
	}
	return end
}

func (b block) String() string {
	if len(b) == 1 {
		return b[0].String()
	}
	return fmt.Sprintf("%v to %v", &b[0], &b[len(b)-1])
}

// blocks groups points that are in order, with up to gap unused addresses between two, and at most so many in all.
func blocks(points []point, gap, most int) (all []block) {
	for _, p := range points {
		if n := len(all) - 1; n >= 0 && p.Kind == all[n][0].Kind && p.Address <= all[n].end()+gap && p.end()-all[n][0].Address <= most {
			all[n] = append(all[n], p)
		} else {
			all = append(all, block{p})
		}
	}
	return all
}
