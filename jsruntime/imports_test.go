package jsruntime

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// This code is inside the sandbox's boundary, where a wrong guess about goja's private
// fields would corrupt memory on a script's behalf. Either package could reach them.
func TestNothingImportsUnsafeOrReflect(t *testing.T) {
	checked := 0
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		checked++
		for _, spec := range file.Imports {
			if name := spec.Path.Value; name == `"unsafe"` || name == `"reflect"` {
				t.Errorf("%s imports %s; use goja's exported API", path, name)
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d files: %v", checked, err)
	}
}
