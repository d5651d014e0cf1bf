// Package build makes a bundle of a script and its imports, with esbuild. It
// runs none of the script, and the same files give the same bytes wherever
// they lie.
package build

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/bundle"
)

// Input is a script: the file Path, or Code that starts on Line of that file.
type Input struct {
	Path, Code string
	Line       int
	Root       string
}

// Output is a bundle and what is known about it.
type Output struct {
	Code        []byte
	Impure      bool
	EventTimers bool
	Exports     []string
	Files       []string
}

// Run bundles a script.
func Run(in Input) (Output, error) {
	options, err := in.options()
	if err != nil {
		return Output{}, err
	}

	// esbuild lists exports only when it writes a module, so one pass looks at
	// the script and a second makes the bundle.
	survey := options
	survey.Format, survey.Metafile, survey.MinifyWhitespace = api.FormatESModule, true, true
	module := api.Build(survey)
	if len(module.Errors) > 0 {
		return Output{}, in.explain(module.Errors)
	}
	exports, err := in.exports(module.Metafile)
	if err != nil {
		return Output{}, err
	}

	options.Format, options.GlobalName = api.FormatIIFE, bundle.Global
	options.Banner = map[string]string{"js": bundle.Header + `"use strict";`}
	options.Sourcemap, options.SourcesContent = api.SourceMapInline, api.SourcesContentExclude
	program := api.Build(options)
	if len(program.Errors) > 0 {
		return Output{}, in.explain(program.Errors)
	}
	code := program.OutputFiles[0].Contents
	if err := in.check(code); err != nil {
		return Output{}, err
	}
	files := filesOf(options.AbsWorkingDir, module.Metafile)
	plain := module.OutputFiles[0].Contents
	return Output{Code: code, Impure: isImpure(plain), EventTimers: bytes.Contains(plain, []byte("setTimer({")), Exports: exports, Files: files}, nil
}

func (in Input) inline() bool { return in.Code != "" || in.Line > 0 }

func (in Input) options() (api.BuildOptions, error) {
	// esbuild resolves links, so paths are short only from the real folder.
	folder, err := filepath.Abs(filepath.Dir(in.Path))
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err == nil && !in.inline() {
		_, err = os.Stat(in.Path)
	}
	if err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		return api.BuildOptions{}, fmt.Errorf("%s: cannot read the script: %w; check its path", in.Path, err)
	}
	options := api.BuildOptions{
		AbsWorkingDir: folder,
		Outfile:       "wlsp2p-bundle.out.js", // never written
		Bundle:        true,
		Platform:      api.PlatformBrowser,
		Target:        api.ES2022,
		Supported: map[string]bool{ // what goja lacks of ES2022
			"async-generator": false,
			"for-await":       false,
			"dynamic-import":  false,
			"import-meta":     false,
			"hashbang":        false,
		},
		LegalComments: api.LegalCommentsNone,
		LogLevel:      api.LogLevelSilent,
	}
	if in.Root != "" {
		options.Plugins = []api.Plugin{confine(in.Root)}
	}
	if in.inline() {
		options.Stdin = &api.StdinOptions{
			// The blank lines make every line number that of the topology file.
			Contents:   strings.Repeat("\n", max(in.Line-1, 0)) + in.Code,
			Sourcefile: filepath.Base(in.Path),
			ResolveDir: folder,
			Loader:     api.LoaderTS,
		}
	} else {
		options.EntryPoints = []string{"./" + filepath.Base(in.Path)}
	}
	return options, nil
}

// exports reads the script's exports from esbuild's account of a build.
func (in Input) exports(metafile string) ([]string, error) {
	var meta struct {
		Inputs  map[string]struct{ Format string }
		Outputs map[string]struct {
			EntryPoint string
			Exports    []string
		}
	}
	if err := json.Unmarshal([]byte(metafile), &meta); err != nil {
		return nil, fmt.Errorf("%s: reading esbuild's report: %w", in.start(), err)
	}
	var exports []string
	for name, output := range meta.Outputs {
		if filepath.Ext(name) != ".js" {
			return nil, fmt.Errorf("%s: the script imports a style sheet, which an operator cannot use; remove the import", in.start())
		}
		if meta.Inputs[output.EntryPoint].Format == "cjs" {
			return nil, fmt.Errorf("%s: the script is CommonJS, and an operator is an ES module; write `export default function (record, ctx) {...}` in place of module.exports", in.start())
		}
		exports = output.Exports
	}
	slices.Sort(exports)
	return exports, nil
}

// check makes sure that a worker will take the bundle.
func (in Input) check(code []byte) error {
	if len(code) > bundle.MaxSize {
		return fmt.Errorf("%s: the script and its imports come to %.1f MB, over the limit of %d MB; import less, or read large data as a source",
			in.start(), float64(len(code))/(1<<20), bundle.MaxSize>>20)
	}
	script, err := bundle.Open(code)
	if err != nil {
		return err
	}
	if _, err := script.Compile(); err != nil {
		return in.explainCompile(script, err)
	}
	return nil
}
