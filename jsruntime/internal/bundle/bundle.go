// Package bundle defines the form in which a script is stored and sent.
//
// A bundle is a classic JavaScript program, which any engine can run as it is:
//
//	//wlsp2p-bundle 1
//	"use strict";
//	var wlsp2pOperator = (() => { ... })();
//	//# sourceMappingURL=data:application/json;base64,...
//
// The variable holds the module's exports. The source map names files relative
// to the script's folder, and does not hold their text.
package bundle

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
	"github.com/go-sourcemap/sourcemap"
)

const (
	// Header is the first line of a bundle. Its number is the format's version.
	Header = "//wlsp2p-bundle 1\n"
	// Global is the variable in which a bundle leaves its exports.
	Global = "wlsp2pOperator"
	// Name is the file name of a bundle in goja's stack frames.
	Name = "bundle"
	// MaxSize is the size of the largest bundle, in bytes.
	MaxSize = 8 << 20

	mapPrefix = "//# sourceMappingURL=data:application/json;base64,"
)

// A Script is an opened bundle.
type Script struct {
	code      string
	sourceMap func() (*sourcemap.Consumer, error) // parsed at the first error, which most workers never see
}

// Open checks a bundle's version.
func Open(bundle []byte) (*Script, error) {
	code := Code(bundle)
	if !bytes.HasPrefix(code, []byte(Header)) {
		return nil, errors.New("the script was bundled in a format that this version of wlsp2p does not know; upgrade this peer, or deploy again")
	}
	return &Script{
		code: string(code),
		sourceMap: sync.OnceValues(func() (*sourcemap.Consumer, error) {
			text, err := base64.StdEncoding.AppendDecode(nil, bundle[len(code)+len(mapPrefix):])
			if err != nil {
				return nil, err
			}
			return sourcemap.Parse("", text)
		}),
	}, nil
}

// Code returns a bundle without its source map.
func Code(bundle []byte) []byte {
	return bundle[:max(bytes.LastIndex(bundle, []byte(mapPrefix)), 0)]
}

// Compile compiles the script without running it.
func (s *Script) Compile() (*goja.Program, error) {
	// Left to itself, the parser reads the file that a sourceMappingURL names.
	tree, err := parser.ParseFile(nil, Name, s.code, 0, parser.WithDisableSourceMaps)
	if err != nil {
		return nil, err
	}
	return goja.CompileAST(tree, false)
}

// Locate returns the file:line:column of the user's source for a position in
// the bundle, or "" if there is none. Lines and columns count from 1.
func (s *Script) Locate(line, column int) string {
	m, err := s.sourceMap()
	if err != nil {
		return ""
	}
	// The library finds nothing beyond the map's last entry, so step back to it.
	for at := column - 1; at >= 0; at-- {
		if file, _, line, column, ok := m.Source(line, at); ok {
			return fmt.Sprintf("%s:%d:%d", file, line, column+1)
		}
	}
	return ""
}

// Find is like Locate for the first place where the bundle holds text.
func (s *Script) Find(text string) string {
	before, _, found := strings.Cut(s.code, text)
	if !found {
		return ""
	}
	return s.Locate(strings.Count(before, "\n")+1, len(before)-strings.LastIndexByte(before, '\n'))
}
