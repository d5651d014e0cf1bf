package sandbox

import (
	"crypto/rand"
	_ "embed"
	"encoding/base64"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dop251/goja"
	"golang.org/x/text/encoding/unicode"
)

// globalsJS defines install(host), which builds the web's APIs over the few
// native functions below.
//
//go:embed globals.js
var globalsJS string

func (s *Sandbox) installGlobals() error {
	vm, began := s.VM, time.Now()
	host := map[string]any{
		"log":         s.Func(s.log),
		"setTimeout":  s.setTimer(false),
		"setInterval": s.setTimer(true),
		"clearTimer":  s.Func(s.clearTimer),
		"now":         func() float64 { return time.Since(began).Seconds() * 1000 },
		"randomize":   func(b []byte) { _, _ = rand.Read(b) }, // never fails
		"encodeUTF8":  func(text string) goja.ArrayBuffer { return vm.NewArrayBuffer([]byte(text)) },
		"validUTF8":   utf8.Valid,
		"decodeUTF8":  decodeUTF8,
		"unfinished":  unfinished,
		"btoa":        btoa,
		"atob":        atob,
	}
	v, err := s.runWith("globals", globalsJS+"\nreturn install(host)", vm.ToValue(host))
	if err != nil {
		return err
	}
	s.resolve, _ = goja.AssertFunction(v)
	return s.installMath()
}

// compiled holds the programs of the globals and the libraries, by their code.
// A program is immutable, so all the sandboxes of a worker share it.
var compiled sync.Map

// runWith runs code as the body of a function, whose one parameter is host.
func (s *Sandbox) runWith(name, code string, host goja.Value) (goja.Value, error) {
	program, known := compiled.Load(code)
	if !known {
		fresh, err := goja.Compile(name, "(host) => {"+code+"\n}", false)
		if err != nil {
			return nil, err
		}
		program, _ = compiled.LoadOrStore(code, fresh)
	}
	v, err := s.VM.RunProgram(program.(*goja.Program))
	if err != nil {
		return nil, err
	}
	f, _ := goja.AssertFunction(v)
	return f(nil, host)
}

// decodeUTF8 replaces invalid bytes as the WHATWG Encoding Standard does.
func decodeUTF8(b []byte) (string, error) { return unicode.UTF8.NewDecoder().String(string(b)) }

// unfinished counts the bytes at the end of b that begin a character.
func unfinished(b []byte) int {
	for n := 1; n < utf8.UTFMax && n <= len(b); n++ {
		if tail := b[len(b)-n:]; utf8.RuneStart(tail[0]) && !utf8.FullRune(tail) {
			return n
		}
	}
	return 0
}

// btoa returns nil if a character of text is not a byte.
func btoa(text string) any {
	raw := make([]byte, 0, len(text))
	for _, r := range text {
		if r > 0xff {
			return nil
		}
		raw = append(raw, byte(r))
	}
	return base64.StdEncoding.EncodeToString(raw)
}

var spaces = strings.NewReplacer(" ", "", "\t", "", "\n", "", "\f", "", "\r", "")

// atob returns nil if text is not base64. Spaces and padding are optional.
func atob(text string) any {
	text = spaces.Replace(text)
	encoding := base64.RawStdEncoding
	if len(text)%4 == 0 {
		encoding = base64.StdEncoding
	}
	raw, err := encoding.DecodeString(text)
	if err != nil {
		return nil
	}
	var out strings.Builder
	for _, b := range raw {
		out.WriteRune(rune(b))
	}
	return out.String()
}
