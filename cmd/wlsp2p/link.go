package main

// How browser links are shown.

import (
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/skip2/go-qrcode"
	"golang.org/x/term"
)

const restartToShare = "start the daemon on a network, with --listen and --http left out or set to its address there"

func offerLink(purpose, link string) { note("%s:\n\n  %s\n", purpose, link) }

// local reports whether a link works only on this machine.
func local(link string) bool {
	u, err := url.Parse(link)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return ip.IsLoopback() || u.Hostname() == "localhost"
}

func warnIfLocal(link, remedy string) {
	if local(link) {
		note("This link works only on this machine. For other devices, %s.", remedy)
	}
}

// drawQR draws a link on standard error, if that is a terminal.
func drawQR(link string) {
	fd := int(os.Stderr.Fd())
	if !term.IsTerminal(fd) {
		return
	}
	columns, _, _ := term.GetSize(fd)
	if columns == 0 { // it does not say
		columns = 80
	}
	if code, ok := qrText(link, columns); ok {
		fmt.Fprintln(os.Stderr, code)
	} else {
		note("This window is too narrow for the link's QR code.")
	}
}

// qrText draws a QR code with two modules to a character, if it fits. It sets both
// colours, from the part of the palette that themes leave alone.
func qrText(link string, columns int) (string, bool) {
	const (
		blackOnWhite = "\x1b[38;5;16;48;5;231m"
		reset        = "\x1b[0m"
	)
	code, err := qrcode.New(link, qrcode.Low) // a screen gets no smudges
	if err != nil {
		return "", false
	}
	code.DisableBorder = true
	modules := code.Bitmap()
	size := len(modules)
	margin := min(4, (columns-size)/2) // the standard asks for four, and cameras do with less
	if margin < 1 {
		return "", false
	}
	dark := func(x, y int) int {
		if x >= 0 && x < size && y >= 0 && y < size && modules[y][x] {
			return 1
		}
		return 0
	}
	var text strings.Builder
	for y := -margin; y < size+margin; y += 2 {
		text.WriteString(blackOnWhite)
		for x := -margin; x < size+margin; x++ {
			text.WriteString([2][2]string{{" ", "▄"}, {"▀", "█"}}[dark(x, y)][dark(x, y+1)])
		}
		text.WriteString(reset + "\n")
	}
	return text.String(), true
}
